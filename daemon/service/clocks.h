#pragma once

#include <optional>

#include "base/time.h"

namespace fleetpulse::service {

/// The daemon's "now" under `--clock wall`. It does not run ahead of a lagging feed, and does not
/// go back when old events arrive.
class FeedClock {
 public:
  /// `lagging_at` is the time that a lagging feed has reached. The result is absent until that is
  /// known; use the newest event's time meanwhile.
  std::optional<Time> now(Time wall, std::optional<Time> lagging_at);

 private:
  Time reached_ = kDistantPast;
};

/// The wall clock for retention, which cannot be undone. It follows a jump forward only after the
/// jump has lasted a day.
class WaryClock {
 public:
  /// `uptime` is the reading of a clock that never steps.
  Time now(Time wall, Duration uptime);

 private:
  std::optional<Time> origin_;  // The wall's reading at an uptime of zero.
  Duration agreed_at_{};
};

}  // namespace fleetpulse::service
