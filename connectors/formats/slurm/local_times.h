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
  bool is_guess = false;  ///< Another reading fits as well, and this is the earliest.
};

/// The reading of `start` and `end` that is in order, and whose length is nearest to `elapsed`.
SettledSpan settle_span(LocalTime start, LocalTime end, std::optional<Duration> elapsed);

}  // namespace fleetpulse::formats
