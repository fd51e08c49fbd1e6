#pragma once

#include <string>

#include "answers/windows.h"

namespace fleetpulse::metrics {

/// Takes idle and hung time out of the estimate of goodput in each of a cluster's windows.
void correct_estimates(const state::Snapshot& snapshot, const std::string& cluster,
                       answers::ClusterFigures& figures);

}  // namespace fleetpulse::metrics
