#include "models/power/thinning.h"

#include <array>
#include <iterator>
#include <tuple>
#include <utility>

#include "events/sort_and_merge.h"
#include "models/power/board_summary.h"

namespace fleetpulse::power {
namespace {

bool is_earlier(const PowerReading& a, const PowerReading& b) {
  return std::tie(a.time, a.watts, a.limit_watts, a.gpus, a.revision) <
         std::tie(b.time, b.watts, b.limit_watts, b.gpus, b.revision);
}

/// The last of the readings that score highest.
template <class Score>
const PowerReading* highest(Readings readings, Score score) {
  const PowerReading* best = &readings.front();
  for (const PowerReading& reading : readings) {
    best = score(reading) >= score(*best) ? &reading : best;
  }
  return best;
}

void keep_extremes(Readings minute, std::vector<PowerReading>& kept) {
  using Reading = const PowerReading&;
  const PowerReading* const peak = highest(minute, [](Reading r) { return r.watts; });
  // The greatest of the other instants is the peak once a mistyped one is corrected.
  const auto beside_peak = [&](Reading r) { return std::pair{r.time != peak->time, r.watts}; };
  std::array extremes{highest(minute, [](Reading r) { return -r.watts; }),
                      peak,
                      highest(minute, beside_peak),
                      highest(minute, [](Reading r) { return std::pair{!r.limit_watts, r.watts}; }),
                      highest(minute,
                              [](Reading r) {
                                return std::pair{r.limit_watts.has_value(),
                                                 r.watts - r.limit_watts.value_or(0)};
                              }),
                      &minute.back()};
  std::ranges::sort(extremes);
  for (const PowerReading* reading : extremes) {
    if (kept.empty() || kept.back() != *reading) {
      kept.push_back(*reading);
    }
  }
}

}  // namespace

std::vector<PowerReading> thin(std::vector<PowerReading> readings) {
  const auto disorder = std::ranges::is_sorted_until(readings, is_earlier);
  std::sort(disorder, readings.end(), is_earlier);
  std::ranges::inplace_merge(readings, disorder, is_earlier);

  const auto is_correction = [](const PowerReading& reading) { return reading.revision > 0; };
  std::vector<PowerReading> corrections;
  std::ranges::copy_if(readings, std::back_inserter(corrections), is_correction);
  std::erase_if(readings, is_correction);

  std::vector<PowerReading> kept;
  for_each_period(readings, kMinute, [&](Time, Readings minute) { keep_extremes(minute, kept); });
  const auto extremes = std::ssize(kept);
  std::ranges::unique_copy(corrections, std::back_inserter(kept));
  std::ranges::inplace_merge(kept, kept.begin() + extremes, is_earlier);
  return kept;
}

std::vector<PowerReading> extreme_minutes(const std::vector<PowerReading>& kept) {
  std::vector merged = kept;
  merge_instants(merged);
  BoardSummary hour;
  Time widest_swing = kDistantPast;
  for_each_period(merged, kMinute, [&](Time start, Readings readings) {
    const BoardSummary minute = summarize_minute(readings);
    widest_swing = minute.max_swing_ratio > hour.max_swing_ratio ? start : widest_swing;
    hour.add(minute);
  });

  const auto minute_of = [](const PowerReading& reading) {
    return floor_to(reading.time, kMinute);
  };
  const std::array minutes{widest_swing, minute_of(hour.last),
                           minute_of(hour.tightest.value_or(hour.last)),
                           minute_of(hour.peak.value_or(hour.last))};
  std::vector<PowerReading> extremes;
  std::ranges::copy_if(kept, std::back_inserter(extremes), [&](const PowerReading& reading) {
    return std::ranges::count(minutes, minute_of(reading)) > 0;
  });
  return extremes;
}

void merge_instants(std::vector<PowerReading>& kept) {
  sort_and_merge(kept, [](const PowerReading& reading) { return reading.time; });
}

}  // namespace fleetpulse::power
