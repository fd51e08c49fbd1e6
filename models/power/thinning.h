#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "events/event.h"

namespace fleetpulse::power {

using Readings = std::span<const PowerReading>;

/// Of one board's readings, in any order, those that its figures rest on, in time order: each clock
/// minute's least, greatest and last. Where limits differ within a minute, its tightest reading and
/// its greatest without a limit stay too.
///
/// Each is the extreme of a total order, so thin(thin(a) + b) is thin(a + b): neither the order of
/// arrival nor repetition leaves a trace. That is why readings of one instant that disagree are not
/// merged here. Merging could raise a minute's least reading above one that was already let go.
std::vector<PowerReading> thin(std::vector<PowerReading> readings);

/// Of what `thin` kept of one hour, the few minutes that give the same summary as all of them.
std::vector<PowerReading> telling_minutes(const std::vector<PowerReading>& kept);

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
