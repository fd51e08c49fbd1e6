#pragma once

#include <vector>

#include "answers/selection.h"
#include "models/reliability/capacity.h"

namespace fleetpulse::answers {

/// For each cluster whose nodes or size are known. The selection's range is not used.
std::vector<reliability::Capacity> capacity_now(const state::Snapshot& snapshot,
                                                const Selection& selection);

}  // namespace fleetpulse::answers
