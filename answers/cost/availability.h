#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "answers/selection.h"
#include "models/cost/availability.h"

namespace fleetpulse::answers {

/// One time that a node could not be used.
struct NodeOutage {
  std::string cluster;
  std::string node;
  TimeRange whole;  ///< Ends at kDistantFuture if it goes on.
  bool is_planned = false;
  /// Within the range. Absent if it has not ended, and nothing would report its end.
  std::optional<double> hours;
  double gpus = 0;
  std::optional<double> cost;
  std::optional<reliability::FaultId> fault;
  std::string reason;  ///< The fault's message, the scheduler's reason or the kind of maintenance.
  std::vector<std::string> jobs;  ///< Those that it stopped.
};

struct NodeAvailability {
  std::string cluster;
  std::string node;
  std::string hardware;
  double gpus = 0;
  cost::Uptime hours;
  std::int64_t outages = 0;  ///< Unplanned.
};

struct ClusterAvailability {
  std::string cluster;
  TimeRange watched;  ///< The part of the range that the figures cover.
  bool has_node_events = false;
  bool is_size_known = false;
  cost::Uptime gpu_hours;
  std::int64_t outages = 0;  ///< Unplanned.
  std::optional<double> downtime_cost = 0;
  std::optional<double> capacity_cost;
  std::optional<double> target;
  std::optional<double> credit;

  std::optional<double> availability() const {
    return has_node_events && is_size_known ? gpu_hours.availability() : std::nullopt;
  }
};

struct Availability {
  std::vector<ClusterAvailability> clusters;
  std::vector<NodeAvailability> nodes;  ///< Longest down first.
  std::vector<NodeOutage> outages;      ///< In time order.
};

/// The selection's limit is not used.
Availability measure_availability(const state::Snapshot& snapshot, const Selection& selection);

}  // namespace fleetpulse::answers
