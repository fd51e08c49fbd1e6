#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "events/event.h"

namespace fleetpulse::power {

using Readings = std::span<const PowerReading>;

/// Keeps the readings of one board that its figures need: each clock minute's least, two
/// greatest and last. Where limits differ within a minute, its tightest reading and its greatest
/// without a limit stay too. The input is in any order, and the result in time order.
///
/// Each reading kept is the extreme of a total order, so thin(thin(a) + b) is thin(a + b), whatever
/// the order of arrival and any repeats. For that reason, readings of one instant that disagree are
/// not merged here: merging could raise a minute's least reading above one that was already
/// dropped. Corrections (readings with a revision) are all kept, beside what they replace.
std::vector<PowerReading> thin(std::vector<PowerReading> readings);

/// Takes what `thin` kept of one hour, and returns the few minutes that give the same BoardSummary.
std::vector<PowerReading> extreme_minutes(const std::vector<PowerReading>& kept);

/// Makes one reading of those in `kept` that share an instant, with the greater of each field.
void merge_instants(std::vector<PowerReading>& kept);

/// Calls `visit(start, readings)` for each minute or hour (`period`) that has any of `readings`,
/// which are in time order.
template <class Visit>
void for_each_period(Readings readings, Duration period, Visit visit) {
  while (!readings.empty()) {
    const Time start = floor_to(readings.front().time, period);
    const auto next = std::ranges::find_if(
        readings, [&](const PowerReading& reading) { return reading.time >= start + period; });
    visit(start, Readings{readings.begin(), next});
    readings = {next, readings.end()};
  }
}

}  // namespace fleetpulse::power
