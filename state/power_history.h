#pragma once

#include <vector>

#include "events/event.h"
#include "state/keys.h"
#include "state/store.h"

namespace fleetpulse::state {

/// Stores one board's `readings`, which may be in any order, late or known already, and brings its
/// hourly summaries up to date.
void add_power_readings(Store& store, Name cluster, Name board, std::vector<PowerReading> readings);

}  // namespace fleetpulse::state
