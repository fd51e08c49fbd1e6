#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/reliability/cause.h"
#include "models/reliability/node_reader.h"
#include "models/reliability/node_status.h"
#include "models/reliability/outages.h"
#include "models/share/cluster_size.h"
#include "models/site.h"

namespace fleetpulse::reliability {

inline constexpr double kUsualGpusPerNode = 8;

/// One time that a node broke, however many faults, states and jobs told of it.
struct NodeFailure {
  Time time;
  Cause cause = Cause::kNode;
  std::string gpu;
  bool is_shared = false;  ///< Its rack or a switch failed, so the node is not to blame.
};

/// All that is known of one node. The lists are in time order.
struct NodeRecord {
  NodeHistory history;
  std::vector<NodeStatus> statuses;
  NodeStatus latest;  ///< With canonical hardware, and what the rack file adds.
  Downtime downtime;
  TimeRange in_cluster;           ///< From when it was added until it was removed.
  std::optional<Time> first_job;  ///< When an attempt first took it.

  // Set by `find_failures`.
  std::vector<NodeFailure> failures;
  TimeRange watched;  ///< The overlap of the cluster's `watched` and `in_cluster`.

  /// Whether the node is out of service: broken or drained.
  bool is_out_at(Time time) const;
  /// The node's periods out of service. An unended one is left out if no feed could report the
  /// node's return, since its length is then unknown.
  std::span<const TimeRange> outages_of_known_length() const;
  /// How many GPUs the node has had while in the cluster, in time order.
  std::vector<share::Installed> installed(double usual_gpus) const;
  /// The node's days in service within both `part` and `watched`.
  double days_in_service(TimeRange part = {}) const;
};

/// By name.
using NodeRecords = std::map<std::string, NodeRecord>;

struct ClusterNodes {
  /// Every node that an event or the rack file names, but for those known to have no GPUs.
  NodeRecords nodes;
  /// From the configuration and the nodes' states. Absent if neither tells it.
  std::optional<share::ClusterSize> size;
  /// How many more nodes the configured size implies. Nothing names them, so they never failed.
  std::int64_t unseen = 0;
  /// True if nodes are known only from faults, so that those that never failed are missing.
  bool lacks_sound_nodes = false;
  double gpus_per_node = kUsualGpusPerNode;  ///< The median.

  // Set by `find_failures`.
  TimeRange watched;       ///< The part of the range in which failures would have been seen.
  double unseen_days = 0;  ///< The node-days of the `unseen` nodes within `watched`.

  double gpus_of(const NodeRecord& node) const { return node.latest.gpus.value_or(gpus_per_node); }
};

/// Gives each node the repairs that were reported under another of its names.
void share_repairs_among_names(std::map<std::string, NodeHistory>& nodes);

/// Gives a node that is named with its domain the statuses of its short name, unless it has states
/// of its own.
void inherit_states_of_short_names(NodeRecords& nodes);

/// Sets each node's `in_cluster`, and ends a removed node's downtime. `last_polls` has the times of
/// the last two polls of each node whose last two polls said `up`.
void find_membership(NodeRecords& nodes, const std::map<std::string, TimeRange>& last_polls,
                     const std::function<bool(const std::string& node, Time)>& takes_job_after);

/// Sets `gpus_per_node`, `size` and `unseen`, after `find_membership`.
void find_size(ClusterNodes& cluster, const ClusterSpec& spec, Time now);

/// Sets the failures within `range`, and the time in which they were watched for. On entry, each
/// node's `failures` are the times at which jobs said that it failed. `last_heard` is the time of
/// the cluster's last event.
void find_failures(ClusterNodes& cluster, const ClusterSpec& spec, TimeRange range,
                   Time last_heard);

}  // namespace fleetpulse::reliability
