#include "daemon/service/clocks.h"

#include <algorithm>

namespace fleetpulse::service {

std::optional<Time> FeedClock::now(Time wall, std::optional<Time> lagging_at) {
  reached_ = std::min(wall, std::max(reached_, lagging_at.value_or(wall)));
  return reached_ == kDistantPast ? std::nullopt : std::optional(reached_);
}

Time WaryClock::now(Time wall, Duration uptime) {
  if (!origin_ || wall - uptime < *origin_ + kMinute || uptime - agreed_at_ >= kDay) {
    origin_ = wall - uptime;
    agreed_at_ = uptime;
  }
  return *origin_ + uptime;
}

}  // namespace fleetpulse::service
