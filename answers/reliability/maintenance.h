#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "answers/selection.h"

namespace fleetpulse::answers {

struct MaintenanceRow {
  std::string cluster;
  std::string kind;
  std::string pod;  ///< Empty in a row for a whole kind; a node's name for work on one node.
  std::int64_t count = 0;
  double p50_s = 0;
  std::optional<double> p90_s;  ///< Absent with fewer than five.
  double max_s = 0;
  std::optional<double> gpu_hours;  ///< Of those whose GPUs are known.
  std::int64_t without_gpus = 0;
};

struct Maintenance {
  std::vector<MaintenanceRow> by_kind;
  std::vector<MaintenanceRow> by_pod;  ///< Slowest first, up to the limit.
};

/// The work that ended in the range. A pod's GPUs are those of the rack of its name, else of the
/// nodes that were out of service from when the work began until it ended, within five minutes.
Maintenance summarize_maintenance(const state::Snapshot& snapshot, const Selection& selection);

}  // namespace fleetpulse::answers
