#pragma once

#include <functional>
#include <vector>

#include "events/event.h"
#include "models/power/board_summary.h"
#include "state/store/store.h"
#include "state/tables/keys.h"

namespace fleetpulse::state {

/// Takes in one board's `readings`, which may be in any order, late or known already. Stores those
/// that `power::thin` keeps, and brings the board's hourly summaries up to date.
void add_power_readings(Store& store, Name cluster, Name board, std::vector<PowerReading> readings);

/// Erases the board's readings in `hours`, a range of whole hours, and what was derived from them.
void erase_power_readings(Store& store, Name cluster, Name board, TimeRange hours);

/// The board's stored readings in `range`, in time order, with duplicates merged.
std::vector<PowerReading> power_readings(const View& view, Name cluster, Name board,
                                         TimeRange range);

/// Visits each board's summary of each hour in `range`, or of the part of the hour that is in it.
void scan_board_hours(const View& view, Name cluster, TimeRange range,
                      const std::function<void(Time, Name, const power::BoardSummary&)>& visit);

}  // namespace fleetpulse::state
