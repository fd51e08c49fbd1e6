#include "state/tables/power_history.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "models/power/thinning.h"
#include "state/tables/board_energy.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

using power::BoardSummary;
using power::Readings;

BoardSummary sum_of_hours(const View& view, Name cluster, Name board, Time day) {
  BoardSummary sum;
  for (Time hour = day; hour < day + kDay; hour += kHour) {
    sum.add(kBoardHours.get_or_default(view, cluster, hour, board));
  }
  return sum;
}

void store_summary(Store& store, Name cluster, Name board, Time hour, const BoardSummary& summary) {
  BoardSummary grown = kBoardHours.get_or_default(store.view(), cluster, hour, board);
  grown.add(summary);
  kBoardHours.put(store, cluster, hour, board, summary);

  // Adding the hour to the day's summary is enough, unless a duplicate reading has lowered the
  // hour's. Then the day is summed again.
  const Time day = floor_to(hour, kDay);
  BoardSummary whole = grown == summary
                           ? kBoardDays.get_or_default(store.view(), cluster, day, board)
                           : sum_of_hours(store.view(), cluster, board, day);
  whole.add(summary);
  kBoardDays.put(store, cluster, day, board, whole);
}

/// `readings` are in time order, one for each instant.
BoardSummary summary_of(Readings readings) {
  BoardSummary summary;
  power::for_each_period(readings, kMinute, [&](Time, Readings minute) {
    summary.add(power::summarize_minute(minute));
  });
  return summary;
}

void add_to_hour(Store& store, Name cluster, Name board, Time hour, Readings added) {
  const std::vector before = kPowerReadings.get_or_default(store.view(), cluster, board, hour);
  std::vector kept = before;
  kept.insert(kept.end(), added.begin(), added.end());
  kept = power::thin(std::move(kept));
  if (kept == before) {
    return;
  }
  kPowerReadings.put(store, cluster, board, hour, kept);

  power::merge_instants(kept);
  store_summary(store, cluster, board, hour, summary_of(kept));
  store_board_energy(store, cluster, board, hour, kept);
}

}  // namespace

void add_power_readings(Store& store, Name cluster, Name board,
                        std::vector<PowerReading> readings) {
  readings = power::thin(std::move(readings));
  power::for_each_period(readings, kHour, [&](Time hour, Readings of_hour) {
    add_to_hour(store, cluster, board, hour, of_hour);
  });
  const Time last_hour = floor_to(readings.back().time, kHour);
  if (kLastBoardHours.get(store.view(), cluster, board) < last_hour) {
    kLastBoardHours.put(store, cluster, board, last_hour);
  }
}

void erase_power_readings(Store& store, Name cluster, Name board, TimeRange hours) {
  std::set<Time> days;
  for (const std::string& key : erase_rows(store, {kPowerReadings.key(cluster, board, hours.from),
                                                   kPowerReadings.key(cluster, board, hours.to)})) {
    const Time hour = std::get<Time>(kPowerReadings.parts_of(key));
    kBoardHours.erase(store, cluster, hour, board);
    days.insert(floor_to(hour, kDay));
  }
  for (const Time day : days) {
    if (has_rows(store.view(), {kPowerReadings.key(cluster, board, day),
                                kPowerReadings.key(cluster, board, day + kDay)})) {
      kBoardDays.put(store, cluster, day, board, sum_of_hours(store.view(), cluster, board, day));
    } else {
      kBoardDays.erase(store, cluster, day, board);
    }
  }
  kBoardsThinnedUntil.erase(store, cluster, board);
  if (kLastBoardHours.get(store.view(), cluster, board) < hours.to) {
    std::optional<Time> last_hour;
    kPowerReadings.scan_keys(store.view(), kPowerReadings.under(cluster, board),
                             [&](Name, Time hour) { last_hour = hour; });
    if (last_hour) {
      kLastBoardHours.put(store, cluster, board, *last_hour);
    } else {
      kLastBoardHours.erase(store, cluster, board);
    }
  }
}

std::vector<PowerReading> power_readings(const View& view, Name cluster, Name board,
                                         TimeRange range) {
  std::vector<PowerReading> readings;
  kPowerReadings.scan(view,
                      {kPowerReadings.key(cluster, board, floor_to(range.from, kHour)),
                       kPowerReadings.key(cluster, board, range.to)},
                      [&](Name, Time, Readings hour) {
                        std::ranges::copy_if(hour, std::back_inserter(readings),
                                             [&](auto& each) { return range.contains(each.time); });
                      });
  power::merge_instants(readings);
  return readings;
}

void scan_board_hours(const View& view, Name cluster, TimeRange range,
                      const std::function<void(Time, Name, const BoardSummary&)>& visit) {
  if (range.empty()) {
    return;
  }
  kBoardHours.scan(
      view, kBoardHours.during(cluster, {floor_to(range.from, kHour), range.to}),
      [&](Time hour, Name board, const BoardSummary& summary) {
        const TimeRange part{std::max(hour, range.from), std::min(hour + kHour, range.to)};
        if (part.to - part.from == kHour) {
          visit(hour, board, summary);
        } else if (const auto some = power_readings(view, cluster, board, part); !some.empty()) {
          visit(part.from, board, summary_of(some));
        }
      });
}

}  // namespace fleetpulse::state
