#include "state/power_history.h"

#include <algorithm>
#include <span>

#include "events/sort_and_merge.h"
#include "state/schema.h"

namespace fleetpulse::state {
namespace {

using power::BoardSummary;
using Readings = std::span<const PowerReading>;

void sort_by_time(std::vector<PowerReading>& readings) {
  sort_and_merge(readings, [](const PowerReading& reading) { return reading.time; });
}

/// Calls `visit(start, readings)` for each minute or hour (`period`) that has any.
template <class Visit>
void for_each_period(Readings readings, Duration period, Visit visit) {
  while (!readings.empty()) {
    const Time start = floor_to(readings.front().time, period);
    const auto next = std::ranges::lower_bound(readings, start + period, {}, &PowerReading::time);
    visit(start, Readings{readings.begin(), next});
    readings = {next, readings.end()};
  }
}

bool all_stand_unchanged(Readings before, Readings after) {
  return std::ranges::all_of(before, [&](const PowerReading& reading) {
    return *std::ranges::lower_bound(after, reading.time, {}, &PowerReading::time) == reading;
  });
}

BoardSummary summarize_stored_hour(const View& view, Name cluster, Name board, Time hour) {
  BoardSummary summary;
  kPowerReadings.scan(
      view,
      {kPowerReadings.key(cluster, board, hour), kPowerReadings.key(cluster, board, hour + kHour)},
      [&](Name, Time, Readings minute) { summary.add(power::summarize_minute(minute)); });
  return summary;
}

void add_to_hour(Store& store, Name cluster, Name board, Time hour, Readings readings) {
  const std::optional stored = kBoardHours.get(store.view(), cluster, hour, board);
  BoardSummary summary = stored.value_or(BoardSummary{});
  bool only_grew = true;
  for_each_period(readings, kMinute, [&](Time minute, Readings added) {
    std::vector<PowerReading> before;
    if (stored && stored->last.time >= minute) {
      before = kPowerReadings.get(store.view(), cluster, board, minute).value_or(before);
    }
    std::vector<PowerReading> after = before;
    after.insert(after.end(), added.begin(), added.end());
    sort_by_time(after);
    if (after != before) {
      kPowerReadings.put(store, cluster, board, minute, after);
      summary.add(power::summarize_minute(after));
      only_grew = only_grew && all_stand_unchanged(before, after);
    }
  });
  // A duplicate that changes a reading may take away the one that the summary rests on.
  if (!only_grew) {
    summary = summarize_stored_hour(store.view(), cluster, board, hour);
  }
  if (summary != stored) {
    kBoardHours.put(store, cluster, hour, board, summary);
  }
}

}  // namespace

void add_power_readings(Store& store, Name cluster, Name board,
                        std::vector<PowerReading> readings) {
  sort_by_time(readings);
  for_each_period(readings, kHour, [&](Time hour, Readings of_hour) {
    add_to_hour(store, cluster, board, hour, of_hour);
  });
  const Time last_hour = floor_to(readings.back().time, kHour);
  if (kLastBoardHours.get(store.view(), cluster, board) < last_hour) {
    kLastBoardHours.put(store, cluster, board, last_hour);
  }
}

}  // namespace fleetpulse::state
