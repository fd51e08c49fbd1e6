#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "models/reliability/fault.h"
#include "models/reliability/node_status.h"

namespace fleetpulse::reliability {

/// The intersection of two ranges, which may be empty.
constexpr TimeRange overlap(TimeRange one, TimeRange other) {
  const Time from = std::max(one.from, other.from);
  return {from, std::max(from, std::min(one.to, other.to))};
}

/// `ranges` in time order, with those that overlap or touch joined.
std::vector<TimeRange> merged(std::vector<TimeRange> ranges);

/// The time that one fault kept its node waiting for repair.
struct Outage {
  Time from;
  Time last_report;
  std::optional<Time> repaired;
};

/// Pairs each of one node's faults that needs a reset with the repair that ends it. Both `repairs`
/// and the result are in time order.
std::vector<Outage> outages_of(std::span<const Fault> faults, std::span<const Repair> repairs);

/// When a node could not be used, in three senses, each of which includes the one before. The
/// ranges of each list are in time order and do not overlap. One that is still open ends at
/// kDistantFuture.
struct Downtime {
  /// From a fault that needs a reset until its repair, or until an attempt starts on the node. The
  /// report counts this as down, since it needs no feed of node states.
  std::vector<TimeRange> faulted;
  /// Faulted, or in the state `down`. Failure counts and spare plans use this, since draining a
  /// node is an operator's choice and no failure.
  std::vector<TimeRange> broken;
  /// Broken, or in the state `drained`: no new job can have the node.
  std::vector<TimeRange> out_of_service;

  /// Drops everything from `time` on.
  void end_at(Time time);
};

/// `attempt_starts` and `statuses` are in time order.
Downtime downtime_of(std::span<const Outage> outages, std::span<const Time> attempt_starts,
                     std::span<const NodeStatus> statuses);

/// The one of a Downtime's `ranges` that holds `time`, or null.
const TimeRange* range_at(std::span<const TimeRange> ranges, Time time);

/// Faults and repairs over a range of time.
struct FaultSummary {
  EnumMap<FaultCategory, std::int64_t> by_category;  ///< Faults first reported in the range.
  std::int64_t repairs = 0;                          ///< Fatal faults repaired in the range.
  Duration time_to_repair{0};                        ///< Summed over `repairs`.
  std::int64_t nodes_down = 0;                       ///< Faulted at the end of the range.

  std::int64_t count() const;
  std::optional<double> mttr_hours() const;
  FaultSummary& operator+=(const FaultSummary& other);
};

}  // namespace fleetpulse::reliability
