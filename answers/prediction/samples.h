#pragma once

#include <cstddef>
#include <vector>

#include "models/throughput/sample.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// The newest `max_rows` throughput samples of all clusters, oldest first.
std::vector<throughput::Sample> newest_samples(const state::Snapshot& snapshot,
                                               std::size_t max_rows);

/// The latest rate of each running attempt that has one.
std::vector<throughput::Sample> running_samples(const state::Snapshot& snapshot);

/// Every attempt that had GPUs, informative or not, in no order. Those that are still running end
/// at `snapshot.now`, without a rate.
std::vector<throughput::Sample> all_attempts(const state::Snapshot& snapshot);

}  // namespace fleetpulse::answers
