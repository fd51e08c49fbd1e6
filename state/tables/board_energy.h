#pragma once

#include <optional>
#include <span>

#include "models/power/energy.h"
#include "state/tables/table.h"

namespace fleetpulse::state {

/// By board and hour. These are facts, since retention drops the readings that they came from.
inline constexpr Table<power::MeteredHour, Name, Time> kBoardEnergy{'I'};

/// `readings` are all that are stored of the hour, with instants merged.
void store_board_energy(Store& store, Name cluster, Name board, Time hour,
                        std::span<const PowerReading> readings);

/// What the board drew in `range`, in kWh. Absent if its readings cover none of the range.
std::optional<double> board_energy_kwh(const View& view, Name cluster, Name board, TimeRange range);

}  // namespace fleetpulse::state
