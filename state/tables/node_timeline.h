#pragma once

#include <vector>

#include "models/reliability/node_reader.h"
#include "state/store/store.h"
#include "state/tables/keys.h"

namespace fleetpulse::state {

/// A fault that was revised is in both lists. Each is in order of `id`.
struct FaultChanges {
  std::vector<reliability::Fault> removed;
  std::vector<reliability::Fault> added;
  /// Holds the time of every repair that came or went.
  TimeRange repairs_changed{kDistantFuture, kDistantPast};
};

/// Stores one node's `events`, which may be in any order, late or known already, and updates its
/// stored faults, repairs, statuses and maintenance. Reads only the chunks that the events affect.
FaultChanges add_node_events(Store& store, Name cluster, Name node, std::vector<NodeEvent> events,
                             const Rules& rules);

/// Erases the node's events in `range`, at the same cost as adding events there.
FaultChanges erase_node_events(Store& store, Name cluster, Name node, TimeRange range,
                               const Rules& rules);

/// Erases the node's events, and all that was derived from them.
FaultChanges erase_node(Store& store, Name cluster, Name node);

}  // namespace fleetpulse::state
