#pragma once

#include <algorithm>
#include <optional>

#include "events/event.h"
#include "models/goodput/feed_outages.h"

namespace fleetpulse::state {

/// The extent of what one cluster has reported.
struct ClusterInfo {
  Time first_time = kDistantFuture;               ///< The earliest time that any event mentions.
  EnumMap<Feed, std::optional<Time>> last_event;  ///< Absent for a feed without events.
  std::optional<goodput::Silence> silence;

  /// Widens the extent to the event. Closings and a feed's signs have none.
  void include(const Event& event);
  void include(const ClusterInfo& other);

  Time last_time() const { return std::ranges::max(last_event.values).value_or(kDistantPast); }

  bool operator==(const ClusterInfo&) const = default;
};

}  // namespace fleetpulse::state
