#pragma once

// Notices of interruptions, crash loops and nodes that are down.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/goodput/interruptions.h"
#include "models/notices/notice.h"
#include "models/reliability/cluster_nodes.h"
#include "models/reliability/waste.h"

namespace fleetpulse::notices {

struct JobStop {
  AffectedJob owner;
  goodput::Interruption interruption;
  Time attempt_start;
  std::string node;  ///< To blame; empty if none is known.
  std::string rack;
  double gpus = 0;
  reliability::Waste waste;
  bool has_resumed = false;
};

/// One time that a node was broken.
struct NodeOutage {
  std::string node;
  std::string rack;
  double gpus = 0;
  TimeRange during;
  std::optional<reliability::FaultId> fault;  ///< The first that needed a reset.
  std::string reason;                         ///< The scheduler's.
  std::vector<Time> reports;                  ///< Of each such fault, and each change to `down`.
  std::optional<double> money;

  double gpu_hours(Time now) const;
};

/// The outages that had not ended at `since`, without their `money`.
std::vector<NodeOutage> outages_since(const reliability::ClusterNodes& nodes, Time since);

/// Of the outages of the nodes that a job `held`, the one that began nearest to the job's stop at
/// `time`, if that is within ten minutes. `outages` are in order of node.
const NodeOutage* outage_near(Time time, std::span<const std::string> held,
                              std::span<const NodeOutage> outages);

/// Whether a node that went down beside this interruption may be its real cause: a trainer that
/// loses a node often just exits with an error.
bool may_be_due_to_node(const goodput::Interruption& interruption);

/// One sighting for each incident and each node's outage. A failure that several nodes share is a
/// single sighting, with all its jobs and nodes.
std::vector<Sighting> sight_failures(const std::string& cluster, std::span<const JobStop> stops,
                                     std::span<const NodeOutage> outages, Time now);

}  // namespace fleetpulse::notices
