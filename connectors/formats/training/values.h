#pragma once

// Numbers and dates, as trainers print them.

#include <optional>
#include <string_view>

#include "base/time.h"

namespace fleetpulse::formats {

/// The last date and time in `text`, such as `2026-03-02 14:20:07,250`.
std::optional<Time> time_in(std::string_view text, std::string_view zone);

/// The whole number after `label`, which may have commas between its thousands.
std::optional<double> count_after(std::string_view text, std::string_view label);

/// The number under `key` in JSON or a Python dict, in quotes or not. Either may hold `NaN`, which
/// no JSON parser takes. A key also matches the last part of a path, as in `cfg/key`.
std::optional<double> number_under(std::string_view text, std::string_view key);

/// `seconds`, clamped to what an event's duration may be.
Duration clamped_duration(double seconds);

}  // namespace fleetpulse::formats
