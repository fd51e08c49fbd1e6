#pragma once

// Reads pools from a snapshot. All but `backtest_waits` use the snapshot's memo, so they must not
// be called while computing another of the memo's entries.

#include <optional>
#include <string>
#include <vector>

#include "models/pools/fleet.h"
#include "models/pools/scorecard.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// The clusters that have had an event or are configured.
pools::Fleet::Names cluster_names(const state::Snapshot& snapshot);

/// A cluster whose size is not known has no pools.
std::vector<pools::Pool> pools_of(const state::Snapshot& snapshot,
                                  const pools::Fleet::Names& clusters);

pools::Fleet fleet_of_pools(const state::Snapshot& snapshot);

/// Scores the wait predictor on every cluster. A pool's size is the most that jobs had held by each
/// submission, since its size today was not known then.
std::optional<pools::Scorecard> backtest_waits(const state::Snapshot& snapshot);

}  // namespace fleetpulse::answers
