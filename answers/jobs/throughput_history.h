#pragma once

#include <cstddef>
#include <vector>

#include "answers/goodput/ledgers.h"
#include "answers/jobs/jobs.h"

namespace fleetpulse::answers {

/// The job's progress reports in time order, as at most `max_points` means of neighbours.
std::vector<ThroughputPoint> throughput_history(const state::View& view, const StoredJob& job,
                                                std::size_t max_points);

}  // namespace fleetpulse::answers
