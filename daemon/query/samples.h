#pragma once

#include <cstddef>
#include <vector>

#include "daemon/pipeline/snapshot.h"
#include "models/throughput/sample.h"

namespace fleetpulse::query {

/// The newest `max_rows` throughput samples of all clusters, oldest first.
std::vector<throughput::Sample> newest_samples(const pipeline::Snapshot& snapshot,
                                               std::size_t max_rows);

/// The latest rate of each running attempt that has one.
std::vector<throughput::Sample> running_samples(const pipeline::Snapshot& snapshot);

/// Every attempt that had GPUs, informative or not, in no order. Those that are still running end
/// at `snapshot.now`, without a rate.
std::vector<throughput::Sample> all_attempts(const pipeline::Snapshot& snapshot);

}  // namespace fleetpulse::query
