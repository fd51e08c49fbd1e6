#pragma once

// A log that is read in the wrong time zone puts every fault the same number of hours from the
// failure that it caused.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/time.h"

namespace fleetpulse::feeds {

/// The greatest difference between the offsets of two time zones.
inline constexpr Duration kGreatestShift = 26 * kHour;

struct FaultAndFailures {
  Time fault;
  std::vector<Time> failures;  ///< Of jobs on the fault's node, in order.
};

struct ClockShift {
  Duration faults_late_by{0};  ///< Negative if they are dated too early.
  std::size_t faults_matched = 0;
};

/// The whole number of half hours by which faults and failures line up, if that is not zero and
/// chance would seldom do as well.
std::optional<ClockShift> find_clock_shift(std::span<const FaultAndFailures> faults);

}  // namespace fleetpulse::feeds
