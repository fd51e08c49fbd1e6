#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/reliability/fault.h"
#include "models/rules.h"

namespace fleetpulse::reliability {

/// Puts one node's events in time order, with faults before repairs, and merges duplicates.
void sort_and_merge(std::vector<NodeEvent>& events);

/// The faults and repairs in some of a node's events.
struct NodeHistory {
  std::vector<Fault> faults;
  std::vector<Repair> repairs;
};

/// One GPU's gauge of its last Xid. The gauge keeps its value long after the fault, so only a
/// change is a new fault. Some exporters report each code as a series of its own, and 0 stands for
/// the GPU's other series, so a scrape may have several.
struct XidGauge {
  Time time;
  std::vector<std::int64_t> codes;
  std::vector<std::int64_t> codes_before;

  /// Whether `xid` has just appeared. The first scrape is a baseline of unknown age.
  bool read(Time sampled, std::int64_t xid);

  bool operator==(const XidGauge&) const = default;
};

/// Reads one node's events in order, counting repeated reports as one fault. It is plain data, so
/// that the store can keep it and reading can go on from any point.
struct NodeReader {
  /// Faults that a further report could still belong to, by GPU and code.
  std::vector<Fault> recent;
  std::optional<NodeState> state;
  std::map<std::string, XidGauge> gauges;  ///< By GPU.

  /// Adds to `history` each repair, and each fault once nothing more can join it.
  void read(const NodeEvent& event, const Rules& rules, NodeHistory& history);

  bool operator==(const NodeReader&) const = default;
};

/// Saves reading events again after a late one has changed a stored reader from `before` to
/// `revised`. The events that followed took `before` to `after`; the result is where they would
/// take `revised`, with the same history on the way. Absent unless `revised` differs from `before`
/// only in how some faults began, and those faults are all still open in `after`.
std::optional<NodeReader> carry_revision(const NodeReader& before, const NodeReader& revised,
                                         NodeReader after);

}  // namespace fleetpulse::reliability
