#pragma once

#include "answers/metrics/families.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::metrics {

/// Adds every subject's metrics for every cluster, within the limits on labels and series.
void add_fleet(const state::Snapshot& snapshot, Families& families);

}  // namespace fleetpulse::metrics
