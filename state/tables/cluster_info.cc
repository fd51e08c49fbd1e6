#include "state/tables/cluster_info.h"

namespace fleetpulse::state {

void ClusterInfo::include(const Event& event) {
  if (std::holds_alternative<ClosedStatementPart>(event.body) ||
      std::holds_alternative<FeedSigns>(event.body)) {
    return;
  }
  const Time time = time_of(event);
  std::optional<Time>& last = last_event[feed_of(event)];
  last = std::max(last.value_or(time), time);
  first_time = std::min(first_time, time);
  if (const auto* const message = std::get_if<JobMessage>(&event.body);
      message != nullptr && message->event.type == JobEventType::kEnded) {
    first_time = std::min({first_time, message->event.started.value_or(time),
                           message->event.submitted.value_or(time)});
  }
}

void ClusterInfo::include(const ClusterInfo& other) {
  first_time = std::min(first_time, other.first_time);
  for (const Feed feed : all_values<Feed>()) {
    last_event[feed] = std::max(last_event[feed], other.last_event[feed]);
  }
}

}  // namespace fleetpulse::state
