#include "models/share/period.h"

#include <algorithm>
#include <chrono>

#include "base/time_zone.h"

namespace fleetpulse::share {
namespace {

using namespace std::chrono;

/// Zero for a period that is a number of days.
months months_in(BudgetPeriod period) {
  constexpr EnumMap<BudgetPeriod, int> kMonths{{0, 0, 1, 3, 12}};
  return months{kMonths[period]};
}

TimeRange dates_around(sys_days today, BudgetPeriod period) {
  if (period == BudgetPeriod::kDaily) {
    return {today, today + days{1}};
  }
  if (period == BudgetPeriod::kWeekly) {
    const sys_days monday = today - (weekday{today} - Monday);
    return {monday, monday + weeks{1}};
  }
  const year_month_day date{today};
  const months length = months_in(period);
  const year_month first = date.year() / date.month() - (date.month() - January) % length;
  return {sys_days{first / 1}, sys_days{(first + length) / 1}};
}

}  // namespace

TimeRange period_around(Time time, BudgetPeriod period, std::string_view time_zone) {
  const Time day = local_period(time, kDay, time_zone).from;
  const auto [first, next] = dates_around(floor<days>(to_wall_clock(day, time_zone)), period);
  return {from_wall_clock(first, time_zone).value_or(first),
          from_wall_clock(next, time_zone).value_or(next)};
}

Time earliest_period_start(const Site& site, Time now) {
  Time from = now;
  for (const Budget& budget : site.budgets) {
    if (budget.gpu_hours) {
      from = std::min(from, period_around(now, budget.period, site.time_zone).from);
    }
  }
  return from;
}

double steady_gpus(const Budget& budget) {
  Duration length = months_in(budget.period);
  if (length == Duration::zero()) {
    length = budget.period == BudgetPeriod::kDaily ? kDay : 7 * kDay;
  }
  return budget.gpu_hours.value_or(0) / to_hours(length);
}

}  // namespace fleetpulse::share
