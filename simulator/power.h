#pragma once

#include "simulator/job.h"
#include "simulator/world.h"

namespace fleetpulse::simulator {

/// What `job` adds to each of its boards while it trains.
std::vector<BoardLoad> training_loads(const Site& site, const Job& job);

/// Puts an attempt's load on its boards, or takes it off.
void set_drawing_power(Site& site, Attempt& attempt, bool drawing);

/// Emits a reading of every board.
void read_boards(World& world);

}  // namespace fleetpulse::simulator
