#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace fleetpulse {

/// Earlier times come from a clock that was never set.
inline constexpr Time kEarliestTime{std::chrono::sys_days{std::chrono::year{1990} / 1 / 1}};

/// Reads RFC 3339 and its everyday relatives (a space for the `T`, no seconds, a plain date), or a
/// Unix time since 1990. A time without an offset is in `zone`, an IANA name; in an hour that a
/// clock change repeats, the first pass is meant. Gives nothing for any other text, for a date that
/// does not begin with its year (`01/02/2026`) and for an unknown zone.
std::optional<Time> parse_time(std::string_view text, std::string_view zone);

/// A Unix time in s, ms, µs or ns, told apart by size. Gives nothing before 1990.
std::optional<Time> from_unix_time(double number);

/// Whether `zone` is in the machine's time zone database.
bool is_time_zone(std::string_view zone);

/// The complaint about a setting whose `zone` is unknown, to follow the setting's name.
std::string unknown_zone_complaint(std::string_view zone);

}  // namespace fleetpulse
