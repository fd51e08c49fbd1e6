#include "daemon/service/publication.h"

#include <algorithm>
#include <cstdint>
#include <utility>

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
  std::int64_t lag = 0;
  for (const auto& [topic, messages] : kafka->lag_messages) {
    lag += messages;
  }
  return "catching up with Kafka, " + render::count_of(lag, "message") + " behind";
}

std::shared_ptr<const Publication> Latest::get() const {
  const std::scoped_lock lock(mutex_);
  return publication_;
}

void Latest::set(Publication publication) {
  auto other = std::make_shared<const Publication>(std::move(publication));
  const std::scoped_lock lock(mutex_);
  publication_.swap(other);  // The old one is freed after the lock is.
}

std::optional<Time> FeedClock::now(Time wall, std::optional<Time> lagging_at) {
  reached_ = std::min(wall, std::max(reached_, lagging_at.value_or(wall)));
  return reached_ == kDistantPast ? std::nullopt : std::optional(reached_);
}

}  // namespace fleetpulse::service
