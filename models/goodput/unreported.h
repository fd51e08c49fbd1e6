#pragma once

// When a long time without reports was training that nobody reported, and not overhead.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "models/rules.h"

namespace fleetpulse::goodput {

/// No start-up or shutdown takes longer than this.
inline constexpr Duration kLongestOverhead = 2 * kDay;

/// Whether `steps` that were never reported fill much of `silence`: half of it, or an hour. While
/// the `seconds_per_step` are unknown, the steps are taken to fill a silence of over an hour.
inline bool hides_training(Duration silence, std::int64_t steps,
                           std::optional<double> seconds_per_step, const Rules& rules) {
  // A single step that takes very long is the first, which compiles.
  if (steps <= 1 || silence <= rules.long_tail) {
    return false;
  }
  return seconds_per_step ? *seconds_per_step * static_cast<double>(steps) >
                                to_seconds(std::min(silence / 2, kHour))
                          : silence > kHour;
}

}  // namespace fleetpulse::goodput
