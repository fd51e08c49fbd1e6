#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "answers/notices/metrics.h"
#include "answers/routing/uptake.h"
#include "connectors/kafka/consumer.h"
#include "daemon/predict/service.h"
#include "events/collector_status.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::metrics {

inline constexpr const char* kContentType = "text/plain; version=0.0.4; charset=utf-8";

/// What a scrape says about the settings in force.
struct SettingsHealth {
  bool last_reload_succeeded = true;  ///< Starting counts as a reload that succeeded.
  Time loaded_at;
  std::size_t changes_awaiting_restart = 0;
  std::optional<Time> certificate_expiry;
};

/// What a scrape says about the daemon itself.
struct Health {
  std::string version;
  bool ready = false;
  std::optional<Time> last_commit;
  std::optional<kafka::ConsumerStatus> kafka;  ///< Absent without brokers.
  answers::PredictorStatus model;
  std::shared_ptr<const answers::UptakeReport> advice;
  std::optional<SettingsHealth> settings;
  std::optional<NoticeHealth> notices;
  std::vector<CollectorStatus> collectors;
};

/// Every metric, in Prometheus's text format. docs/reference/metrics.md lists them.
std::string scrape(const state::Snapshot& snapshot, const Health& health);

}  // namespace fleetpulse::metrics
