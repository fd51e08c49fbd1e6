#pragma once

#include <optional>

#include "base/time.h"

namespace fleetpulse::service {

/// Now, under the wall clock. It does not run ahead of a feed that is lagging, nor go back when old
/// events arrive.
class FeedClock {
 public:
  /// Absent while no feed has said how far it has come: the newest event's time must serve.
  std::optional<Time> now(Time wall, std::optional<Time> lagging_at);

 private:
  Time reached_ = kDistantPast;
};

/// The wall clock, for work that cannot be undone: a step ahead is believed only after a day.
class WaryClock {
 public:
  /// `uptime` is the reading of a clock that never steps.
  Time now(Time wall, Duration uptime);

 private:
  std::optional<Time> origin_;  // The wall's reading at an uptime of zero.
  Duration agreed_at_{};
};

}  // namespace fleetpulse::service
