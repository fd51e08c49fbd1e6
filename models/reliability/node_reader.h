#pragma once

#include <optional>
#include <vector>

#include "models/reliability/fault.h"
#include "models/rules.h"

namespace fleetpulse::reliability {

/// Puts one node's events in time order, with faults before repairs, and merges duplicates.
void sort_and_merge(std::vector<NodeEvent>& events);

/// What some of a node's events amount to.
struct NodeHistory {
  std::vector<Fault> faults;
  std::vector<Repair> repairs;
};

/// Reads one node's events in order, counting repeated reports as one fault. It is plain data, so
/// that the store can keep it and reading can go on from any point.
struct NodeReader {
  std::vector<Fault> recent;  ///< Faults that a further report could still belong to.
  std::optional<NodeState> state;

  /// Adds to `history` each repair, and each fault once nothing more can join it.
  void read(const NodeEvent& event, const Rules& rules, NodeHistory& history);

  bool operator==(const NodeReader&) const = default;
};

}  // namespace fleetpulse::reliability
