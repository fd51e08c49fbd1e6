#pragma once

// Retention for nodes and boards. It drops only old facts that no figure depends on, so nothing is
// sealed and events of any age are still accepted. Each function continues where it last stopped,
// changes nothing that is derived, and returns how many facts it read.

#include <cstddef>

#include "state/store/store.h"
#include "state/tables/keys.h"

namespace fleetpulse::state {

/// Drops the polls before `horizon` that say nothing new.
std::size_t thin_node_events(Store& store, Name cluster, Name node, Time horizon);

/// Keeps, of each hour before `horizon`, only the minutes that the hour's summary depends on.
std::size_t thin_power_readings(Store& store, Name cluster, Name board, Time horizon);

}  // namespace fleetpulse::state
