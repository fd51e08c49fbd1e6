#pragma once

// Totals in few rows, for questions about months or years. All of them are derived.

#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "models/goodput/totals.h"
#include "state/tables/table.h"

namespace fleetpulse::state {

/// Longer periods would leave more days at the ends of a range, and shorter ones more periods.
inline constexpr Duration kLongPeriod = 16 * kDay;

/// For each hour of a UTC day, the GPU time that was allocated and the GPU time that was queued.
using DayOfHours = std::array<std::pair<goodput::GpuTime, goodput::GpuTime>, kDay / kHour>;

/// By day, team and hardware.
inline constexpr Table<DayOfHours, Time, Name, Name> kHoursOfTeams{'\x9d'};
/// By kLongPeriod and user.
inline constexpr Table<goodput::Totals, Time, Name> kLongTotalsByUser{'\x99'};
/// By day.
inline constexpr Table<goodput::Totals, Time> kDailyTotalsWithoutRun{'\x9e'};

template <>
std::string encode(const DayOfHours& value);
template <>
DayOfHours decode(std::string_view bytes);

/// Sums changes by row. The labels must outlive it.
class LongTotalsWriter {
 public:
  /// Each change is given twice: by the hour, and by the day with its user.
  void add_hour(Time hour, const goodput::Labels& labels, const goodput::Totals& change);
  void add_day(Time day, const goodput::Labels& labels, bool has_run,
               const goodput::Totals& change);

  void write(Store& store, Name cluster) &&;

 private:
  std::map<std::tuple<Time, Name, Name>, DayOfHours> of_teams_;
  std::map<std::tuple<Time, Name>, goodput::Totals> of_users_;
  std::map<std::tuple<Time>, goodput::Totals> without_run_;
};

}  // namespace fleetpulse::state
