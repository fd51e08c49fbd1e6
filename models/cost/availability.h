#pragma once

#include <optional>
#include <span>
#include <vector>

#include "models/reliability/outages.h"
#include "models/site.h"

namespace fleetpulse::cost {

/// When a node could not be used. The ranges are in order, and no two of either list overlap.
struct Absences {
  std::vector<TimeRange> unplanned;
  std::vector<TimeRange> planned;
};

/// A fault is always unplanned, and so is the state `down` outside `maintenance`. Maintenance and
/// drains are otherwise planned.
Absences absences_of(const reliability::Downtime& downtime, std::vector<TimeRange> maintenance);

/// Hours of a node, or GPU-hours of a cluster.
struct Uptime {
  double total = 0;
  double down = 0;
  double planned = 0;

  /// Planned time counts neither for nor against. Absent if there is no other.
  std::optional<double> availability() const;
};

/// What the vendor owes: the share of `capacity_cost` for the lowest tier that availability is
/// below, or without tiers the cost of the downtime beyond what the target allows. Absent without a
/// target, or if a cost that is needed is not known.
std::optional<double> credit_due(const ClusterSpec& spec, const Uptime& uptime,
                                 std::optional<double> downtime_cost,
                                 std::optional<double> capacity_cost);

}  // namespace fleetpulse::cost
