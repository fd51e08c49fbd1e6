#pragma once

// sacct and squeue print local times, of which one hour a year comes twice.

#include <optional>
#include <string_view>

#include "base/time.h"

namespace fleetpulse::formats {

/// The instants that a printed time may mean. They differ only where the clocks went back.
struct LocalTime {
  Time first;
  Time last;

  bool is_repeated() const { return first != last; }
};

std::optional<LocalTime> parse_local_time(std::string_view text, std::string_view zone);

struct SettledSpan {
  TimeRange range;
  bool is_guess = false;  ///< Several ranges fit equally well, and `range` is the earliest.
};

/// Of the ranges that `start` and `end` may mean, the ordered one nearest in length to `elapsed`.
SettledSpan settle_span(LocalTime start, LocalTime end, std::optional<Duration> elapsed);

}  // namespace fleetpulse::formats
