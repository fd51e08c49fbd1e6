#include "models/reliability/repeated_polls.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

namespace fleetpulse::reliability {

void RepeatedPolls::erase_from(std::vector<NodeEvent>& events) {
  std::vector<NodeEvent> kept;
  for (auto first = events.begin(); first != events.end();) {
    const auto last = std::ranges::upper_bound(events, first->time, {}, &NodeEvent::time);
    std::ranges::move(without_repeats({first, last}), std::back_inserter(kept));
    first = last;
  }
  events = std::move(kept);
}

std::vector<NodeEvent> RepeatedPolls::without_repeats(std::vector<NodeEvent> instant) {
  using enum NodeEventType;
  Poll state;
  std::map<std::string, Poll> gauges;
  bool has_other_events = false;
  for (NodeEvent event : instant) {
    event.time = floor_to(event.time, kDay);
    if (event.type == kState) {
      state.push_back(std::move(event));
    } else if (event.type == kLastXid) {
      Poll& gauge = gauges[event.gpu];
      gauge.push_back(std::move(event));
    } else {
      has_other_events = true;
    }
  }

  // Another event may change the node's status, so the poll with it and the next one are kept.
  const bool state_repeats = !has_other_events && state == last_state_;
  if (has_other_events) {
    last_state_.clear();
  } else if (!state.empty()) {
    last_state_ = std::move(state);
  }
  std::set<std::string> repeating_gpus;
  for (const auto& [gpu, gauge] : gauges) {
    if (std::exchange(last_gauges_[gpu], gauge) == gauge) {
      repeating_gpus.insert(gpu);
    }
  }
  std::erase_if(instant, [&](const NodeEvent& event) {
    return event.type == kState ? state_repeats
                                : event.type == kLastXid && repeating_gpus.contains(event.gpu);
  });
  return instant;
}

}  // namespace fleetpulse::reliability
