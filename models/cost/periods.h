#pragma once

// The calendar of statements. Months are those of a time zone, so one may have an hour more or
// less.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace fleetpulse::cost {

struct Month {
  std::string name;  ///< Such as `2026-03`.
  TimeRange range;
};

Month month_around(Time time, std::string_view zone);

/// Absent unless `name` is written as `2026-03`.
std::optional<Month> month_named(std::string_view name, std::string_view zone);

/// The months that `range` touches, in order.
std::vector<Month> months_of(TimeRange range, std::string_view zone);

/// As many months before `range` as it has, if it is whole months; else days, or else as long.
TimeRange period_before(TimeRange range, std::string_view zone);

}  // namespace fleetpulse::cost
