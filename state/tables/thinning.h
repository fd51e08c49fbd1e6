#pragma once

// Retention for nodes and boards. Old facts that no figure rests on are let go, so nothing need be
// sealed: an event of any age is still welcome. Each function takes up where it left off, changes
// nothing that is derived, and returns how many facts it read.

#include <cstddef>

#include "state/store/store.h"
#include "state/tables/keys.h"

namespace fleetpulse::state {

/// Drops the polls before `horizon` that say nothing new.
std::size_t thin_node_events(Store& store, Name cluster, Name node, Time horizon);

/// Keeps, of each hour before `horizon`, the minutes that its summary rests on.
std::size_t thin_power_readings(Store& store, Name cluster, Name board, Time horizon);

}  // namespace fleetpulse::state
