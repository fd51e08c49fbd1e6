#pragma once

#include <cstddef>
#include <vector>

#include "daemon/query/jobs.h"
#include "daemon/query/ledgers.h"

namespace fleetpulse::query {

/// The job's progress reports in time order, as at most `max_points` means of neighbours.
std::vector<ThroughputPoint> throughput_history(const state::View& view, const StoredJob& job,
                                                std::size_t max_points);

}  // namespace fleetpulse::query
