#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "events/node_event.h"

namespace fleetpulse::reliability {

/// What is known of a node from some time on. Each field holds until an event states another.
struct NodeStatus {
  Time from;
  std::optional<NodeState> state;
  std::string reason;  ///< Why it is in that state.
  std::optional<double> gpus;
  std::string hardware;
  std::string driver;
  std::string firmware;
  std::string rack;

  bool operator==(const NodeStatus&) const = default;
};

/// The statuses that one node's `events`, in time order, lead to from `previous`: one for each
/// instant that changes something, so a scheduler that is polled every minute adds none.
std::vector<NodeStatus> status_changes(std::optional<NodeStatus> previous,
                                       std::span<const NodeEvent> events);

}  // namespace fleetpulse::reliability
