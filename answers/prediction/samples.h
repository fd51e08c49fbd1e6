#pragma once

#include <cstddef>
#include <vector>

#include "models/throughput/sample.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// Gives a sample that states no draw the mean of its attempt's GPU samples, if they cover a tenth
/// of its GPU time. Returns whether it did.
bool add_sampled_draw(const state::Snapshot& snapshot, throughput::Sample& sample);

/// The newest `max_rows` throughput samples of all clusters, oldest first. The newest 20,000 have
/// their sampled draws.
std::vector<throughput::Sample> newest_samples(const state::Snapshot& snapshot,
                                               std::size_t max_rows);

/// Each running attempt that has GPUs, with its sampled draw and any rate.
std::vector<throughput::Sample> running_attempts(const state::Snapshot& snapshot);

/// The latest rate of each running attempt that has one.
std::vector<throughput::Sample> running_samples(const state::Snapshot& snapshot);

/// Every attempt that had GPUs, informative or not, in no order. Those that are still running end
/// at `snapshot.now`, without a rate.
std::vector<throughput::Sample> all_attempts(const state::Snapshot& snapshot);

}  // namespace fleetpulse::answers
