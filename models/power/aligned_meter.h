#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "events/event.h"
#include "models/site.h"

namespace fleetpulse::power {

/// How the load of a board, or the sum of all boards, moved in one clock minute.
struct Movement {
  double low_watts = 0;
  double high_watts = 0;
  /// From the last reading before the minute to the last within it. Absent without both.
  std::optional<double> ramp_watts_per_minute;
  Time since;  ///< The time of that earlier reading, or else the minute's start.

  double swing_watts() const { return high_watts - low_watts; }
};

struct BoardMinute {
  Movement movement;
  PowerReading tightest;  ///< The reading of least headroom, with `with_spec_defaults` applied.
};

/// Resamples one board's readings to clock minutes, whatever its meter's rate. A reading is held
/// until the next, for at most `hold`.
class AlignedMeter {
 public:
  AlignedMeter(BoardSpec spec, Duration hold) : spec_{std::move(spec)}, hold_{hold} {}

  /// Replaces the buffered readings with later ones, which are in time order.
  void feed(std::vector<PowerReading> readings);

  /// Absent while the board is silent. Each minute asked for must be later than the one before.
  std::optional<BoardMinute> at(Time minute);

 private:
  BoardSpec spec_;
  Duration hold_;
  std::vector<PowerReading> readings_;
  std::size_t next_ = 0;
  PowerReading held_{.time = kDistantPast};
};

}  // namespace fleetpulse::power
