#include "daemon/service/publication.h"

#include <algorithm>

#include "daemon/render/text.h"

namespace fleetpulse::service {

std::optional<std::string> Publication::why_not_ready() const {
  if (is_disk_full) {
    return kDiskIsFull;
  }
  if (!kafka || kafka->caught_up) {
    return std::nullopt;
  }
  if (!kafka->problem.empty()) {
    return kafka->problem;
  }
  if (!kafka->connected) {
    return "connecting to Kafka";
  }
  return "catching up with Kafka, " + render::count_of(kafka->total_lag_messages(), "message") +
         " behind";
}

std::optional<Time> FeedClock::now(Time wall, std::optional<Time> lagging_at) {
  reached_ = std::min(wall, std::max(reached_, lagging_at.value_or(wall)));
  return reached_ == kDistantPast ? std::nullopt : std::optional(reached_);
}

}  // namespace fleetpulse::service
