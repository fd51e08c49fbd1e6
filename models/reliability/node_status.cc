#include "models/reliability/node_status.h"

#include "events/descriptors.h"

namespace fleetpulse::reliability {
namespace {

void apply(const NodeEvent& event, NodeStatus& status) {
  const auto update = [](auto& field, const auto& stated) {
    if (is_present(stated)) {
      field = stated;
    }
  };
  if (event.type == NodeEventType::kState && status.state != event.state) {
    status.state = event.state;
    status.reason.clear();
  }
  update(status.reason, event.reason);
  update(status.gpus, event.gpus);
  update(status.hardware, event.hardware);
  update(status.driver, event.driver);
  update(status.firmware, event.firmware);
  update(status.rack, event.rack);
}

}  // namespace

std::vector<NodeStatus> status_changes(std::optional<NodeStatus> previous,
                                       std::span<const NodeEvent> events) {
  std::vector<NodeStatus> changes;
  for (auto event = events.begin(); event != events.end();) {
    const Time instant = event->time;
    NodeStatus next = previous.value_or(NodeStatus{});
    bool names_node = false;  // A pod's maintenance says nothing of any node.
    for (; event != events.end() && event->time == instant; ++event) {
      names_node = names_node || !event->node.empty();
      apply(*event, next);
    }
    if (names_node && next != previous) {
      next.from = instant;
      previous = changes.emplace_back(std::move(next));
    }
  }
  return changes;
}

}  // namespace fleetpulse::reliability
