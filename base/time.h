#pragma once

#include <chrono>
#include <string>

namespace fleetpulse {

using Duration = std::chrono::milliseconds;
/// A UTC instant, kept to the millisecond.
using Time = std::chrono::sys_time<Duration>;

inline constexpr Duration kMinute = std::chrono::minutes{1};
inline constexpr Duration kHour = std::chrono::hours{1};
inline constexpr Duration kDay = std::chrono::hours{24};

/// Bounds beyond every real time, with room left to add and subtract durations.
inline constexpr Time kDistantPast{-kDay * 100'000'000};
inline constexpr Time kDistantFuture{kDay * 100'000'000};

/// The half-open interval [from, to).
struct TimeRange {
  Time from = kDistantPast;
  Time to = kDistantFuture;

  constexpr bool contains(Time time) const { return from <= time && time < to; }
  constexpr bool empty() const { return to <= from; }
  bool operator==(const TimeRange&) const = default;
};

/// The start of the UTC minute, hour or day (`period`) that holds `time`.
constexpr Time floor_to(Time time, Duration period) {
  const Duration past = time.time_since_epoch() % period;
  return time - (past < Duration::zero() ? past + period : past);
}

constexpr Time ceil_to(Time time, Duration period) {
  return floor_to(time + period - Duration{1}, period);
}

constexpr double to_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

constexpr double to_hours(Duration duration) {
  return to_seconds(duration) / to_seconds(kHour);
}

/// Rounds to the nearest millisecond. `seconds` must be finite and in range.
constexpr Duration from_seconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

/// RFC 3339 in UTC, with milliseconds only where there are some.
std::string format_time(Time time);

}  // namespace fleetpulse
