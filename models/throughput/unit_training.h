#pragma once

#include <map>
#include <stop_token>
#include <vector>

#include "models/throughput/model.h"

namespace fleetpulse::throughput {

/// Each workload's runs, oldest first.
using WorkloadRuns = std::map<Key, std::vector<Run>>;

/// Learns one unit's model. `share` is its part of the limit on setups that all units have
/// together.
UnitModel train_unit(const WorkloadRuns& workloads, double share, Intervals intervals,
                     const std::stop_token& stop);

}  // namespace fleetpulse::throughput
