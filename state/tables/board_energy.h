#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/power/energy.h"
#include "state/tables/table.h"

namespace fleetpulse::state {

/// By board and hour. These are facts, since retention drops the readings that they came from.
inline constexpr Table<power::MeteredHour, Name, Time> kBoardEnergy{'I'};
/// By day: a hash of every change to that day's kBoardEnergy, for a cache.
inline constexpr Table<std::uint64_t, Time> kBoardEnergyRevisions{'\x93'};

/// `readings` are all that are stored of the hour, with instants merged.
void store_board_energy(Store& store, Name cluster, Name board, Time hour,
                        std::span<const PowerReading> readings);

void erase_board_energy(Store& store, Name cluster, Name board, Time hour);

/// By board: its hours of one UTC day, as `power::join_hours` gives them.
using MeteredDay = std::map<std::string, std::vector<power::MeteredHour>, std::less<>>;
MeteredDay load_metered_day(const View& view, Name cluster, Time day);

/// Consecutive days that have been loaded already.
struct MeteredDays {
  Time from;
  std::vector<std::shared_ptr<const MeteredDay>> days;
};

/// What the board drew in `range`, in kWh. Absent if its readings cover none of the range. The
/// `loaded` days are within the range, and are not read again.
std::optional<double> board_energy_kwh(const View& view, Name cluster, Name board, TimeRange range,
                                       const MeteredDays& loaded = {});

}  // namespace fleetpulse::state
