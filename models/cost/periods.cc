#include "models/cost/periods.h"

#include <chrono>

#include "base/time_parser.h"
#include "base/time_zone.h"
#include "models/share/period.h"

namespace fleetpulse::cost {
namespace {

constexpr std::string_view kMonthExample = "2026-03";

}  // namespace

Month month_around(Time time, std::string_view zone) {
  const TimeRange range = share::period_around(time, BudgetPeriod::kMonthly, zone);
  return {format_time(range.from + 14 * kDay).substr(0, kMonthExample.size()), range};
}

std::optional<Month> month_named(std::string_view name, std::string_view zone) {
  const std::optional<Time> middle = name.size() == kMonthExample.size()
                                         ? parse_time(std::string{name} + "-15", "UTC")
                                         : std::nullopt;
  const std::optional month = middle ? std::optional{month_around(*middle, zone)} : std::nullopt;
  return month && month->name == name ? month : std::nullopt;
}

std::vector<Month> months_of(TimeRange range, std::string_view zone) {
  std::vector<Month> months;
  for (Time time = range.from; time < range.to; time = months.back().range.to) {
    months.push_back(month_around(time, zone));
  }
  return months;
}

TimeRange period_before(TimeRange range, std::string_view zone) {
  using namespace std::chrono;
  const auto is_midnight = [&](Time time) { return local_period(time, kDay, zone).from == time; };
  if (!is_midnight(range.from) || !is_midnight(range.to)) {
    return {range.from - (range.to - range.from), range.from};
  }
  const sys_days first = floor<days>(to_wall_clock(range.from, zone));
  const sys_days end = floor<days>(to_wall_clock(range.to, zone));
  sys_days earlier = first - (end - first);
  if (const year_month_day one{first}, other{end}; one.day() == day{1} && other.day() == day{1}) {
    earlier = one - (other.year() / other.month() - one.year() / one.month());
  }
  return {from_wall_clock(earlier, zone).value_or(earlier), range.from};
}

}  // namespace fleetpulse::cost
