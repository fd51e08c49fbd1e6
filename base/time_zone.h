#pragma once

// Clocks and calendars in a time zone. A zone is an IANA name, or what `machine_time_zone` gives.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace fleetpulse {

/// The zone in which this machine's programs print times: that of TZ, or else of /etc/localtime.
std::string machine_time_zone();

/// What clocks in `zone` show at `time`, written as if it were UTC.
Time to_wall_clock(Time time, std::string_view zone);

/// When clocks in `zone` first show `wall_clock`. Absent for a zone that is not known.
std::optional<Time> from_wall_clock(Time wall_clock, std::string_view zone);

/// The hour or day (`period`) of `zone` that holds `time`. A clock change alters its length.
TimeRange local_period(Time time, Duration period, std::string_view zone);

/// The times inside `range` at which an hour or day of `zone` begins in the middle of a UTC hour.
std::vector<Time> period_starts_off_the_hour(TimeRange range, Duration period,
                                             std::string_view zone);

/// RFC 3339 with the offset that `zone` has at `time`, to the second.
std::string format_local_time(Time time, std::string_view zone);

}  // namespace fleetpulse
