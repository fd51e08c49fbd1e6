#pragma once

// A board's energy, from its readings. The time between two readings counts if it is no longer than
// is usual for the meter; a longer gap is left out, not filled in.

#include <optional>
#include <span>
#include <vector>

#include "events/event.h"

namespace fleetpulse::power {

/// What one board drew within one hour, or a part of one.
struct MeteredHour {
  double joules = 0;  ///< From `first` to `last`.
  PowerReading first;
  PowerReading last;
  Duration spacing{0};  ///< The usual time between readings, a minute or more. 0 with just one.
  int minutes = 0;      ///< How many have a reading.

  bool operator==(const MeteredHour&) const = default;
};

/// `readings` are what `thin` kept, with instants merged. There is at least one.
MeteredHour meter_hour(std::span<const PowerReading> readings);

/// Usually two entries that an EnergyMeter takes as it would all of `hours`, which are in time
/// order.
std::vector<MeteredHour> join_hours(std::vector<MeteredHour> hours);

/// Adds up one board's hours, and what it drew between each and the next.
class EnergyMeter {
 public:
  /// Of the time between hours, only what is in `range` counts.
  explicit EnergyMeter(TimeRange range) : range_(range) {}

  /// Takes hours, or their parts, in time order. Each is wholly inside the range or outside it.
  void add(const MeteredHour& hour);

  /// Absent if no time in the range lies between two readings that are close enough.
  std::optional<double> kwh() const;

 private:
  TimeRange range_;
  std::optional<MeteredHour> previous_;
  std::optional<double> joules_;
};

}  // namespace fleetpulse::power
