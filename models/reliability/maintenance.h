#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/reliability/cluster_nodes.h"

namespace fleetpulse::reliability {

struct MaintenanceRow {
  std::string cluster;
  std::string kind;
  std::string pod;  ///< Empty in a row for a whole kind; a node's name for work on one node.
  std::int64_t count = 0;
  double p50_s = 0;
  std::optional<double> p90_s;  ///< Absent with fewer than five.
  double max_s = 0;
  std::optional<double> gpu_hours;  ///< Of the work whose GPUs are known.
  std::int64_t without_gpus = 0;    ///< How many of `count` took out unknown GPUs.
};

/// A row for each kind of `work`, and for each kind and pod. Each event must have a `pod`.
///
/// A pod's GPUs are those of the rack of its name, else of the nodes that were out of service from
/// when the work began until it ended, within five minutes.
std::vector<MaintenanceRow> maintenance_rows(const std::string& cluster,
                                             std::span<const NodeEvent> work,
                                             const ClusterNodes& nodes, const ClusterSpec& spec);

}  // namespace fleetpulse::reliability
