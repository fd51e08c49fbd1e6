#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "models/reliability/cause.h"
#include "models/reliability/node_reader.h"
#include "models/reliability/node_status.h"
#include "models/share/cluster_size.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

inline constexpr double kUsualGpusPerNode = 8;

/// Empty where they have none.
constexpr TimeRange overlap(TimeRange one, TimeRange other) {
  const Time from = std::max(one.from, other.from);
  return {from, std::max(from, std::min(one.to, other.to))};
}

/// The rack's nodes, under the names that the cluster has for them.
std::vector<std::string> nodes_in_rack(const state::View& view, std::string_view cluster,
                                       const Rack& rack);

/// Finds racks in the rack file, else as faults have named them. Its arguments must outlive it.
class RackFinder {
 public:
  RackFinder(const state::Snapshot& snapshot, std::string_view cluster);

  /// Empty where it is not known. It lasts as long as the finder.
  std::string_view of(const std::string& node);

 private:
  const state::View& store_;
  std::string_view cluster_;
  std::unordered_map<std::string, std::string> racks_;
};

/// One time that a node broke, however many faults, states and jobs told of it.
struct NodeFailure {
  Time time;
  reliability::Cause cause = reliability::Cause::kNode;
  std::string gpu;
  bool is_shared = false;  ///< Its rack or a switch failed, which is not the node's doing.
};

/// All that is stored of one node.
struct NodeRecord {
  reliability::NodeHistory history;
  std::vector<reliability::NodeStatus> statuses;  ///< In time order, as are the lists below.
  reliability::NodeStatus latest;     ///< With canonical hardware, and what the rack file adds.
  std::vector<TimeRange> broken;      ///< Down, by a fault or its state.
  std::vector<TimeRange> out;         ///< Broken or drained.
  std::vector<NodeFailure> failures;  ///< Within the range asked for.
  TimeRange watched;                  ///< The part of that range in which failures would be seen.
  TimeRange in_cluster;               ///< From when it was added until it was removed.
  std::optional<Time> first_job;      ///< When an attempt first took it.

  bool is_out_at(Time time) const;
  /// `out`, for adding up. An outage that nothing could have reported the end of has no known
  /// length, and is left out.
  std::span<const TimeRange> outages_of_known_length() const;
  /// How many GPUs it has had while in the cluster, in time order.
  std::vector<share::Installed> installed(double usual_gpus) const;
  /// Within `part` of the time that it was watched.
  double days_in_service(TimeRange part = {}) const;
};

struct ClusterNodes {
  /// Every node that an event or the rack file names.
  std::map<std::string, NodeRecord> nodes;
  /// From the configuration and the nodes' states. Absent if neither tells it.
  std::optional<share::ClusterSize> size;
  /// The nodes that the configured size implies besides, which have never failed.
  std::int64_t unseen = 0;
  double unseen_days = 0;  ///< Their node-days within `watched`.
  /// Nothing but their own faults names any node, so sound ones are missing.
  bool lacks_sound_nodes = false;
  double gpus_per_node = kUsualGpusPerNode;  ///< The median.
  TimeRange watched;
};

/// Without failures, which are the dear part.
ClusterNodes load_nodes(const state::Snapshot& snapshot, const std::string& cluster);

/// With the failures in `range`.
ClusterNodes load_nodes(const state::Snapshot& snapshot, const std::string& cluster,
                        TimeRange range);

}  // namespace fleetpulse::answers
