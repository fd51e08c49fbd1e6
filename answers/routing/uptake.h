#pragma once

// `GET /v1/advice`. It is no Question, since it needs a daemon's log of advice beside a snapshot.

#include <optional>
#include <string>

#include "base/json/object.h"
#include "models/routing/uptake.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::metrics {
class Families;
}

namespace fleetpulse::answers {

struct UptakeReport {
  std::optional<Time> since;  ///< The oldest advice.
  std::string currency;
  routing::Uptakes uptakes;
};

/// Compares `advice`, oldest first, with where the snapshot's jobs ran.
UptakeReport report_uptake(const routing::AdviceList& advice, const state::Snapshot& snapshot);

void describe_uptake_report(json::Object& out, const UptakeReport& report);
void add_uptake_metrics(const UptakeReport& report, metrics::Families& families);

}  // namespace fleetpulse::answers
