#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "models/reliability/cluster_nodes.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// The rack's nodes, under the names that the cluster has for them.
std::vector<std::string> nodes_in_rack(const state::View& view, std::string_view cluster,
                                       const Rack& rack);

/// Finds a node's rack in the rack file, else as faults have named it. The constructor's arguments
/// must outlive the finder.
class RackFinder {
 public:
  RackFinder(const state::Snapshot& snapshot, std::string_view cluster);

  /// Empty if the rack is not known. Valid as long as the finder.
  std::string_view of(const std::string& node);

 private:
  const state::View& store_;
  std::string_view cluster_;
  std::unordered_map<std::string, std::string> racks_;
};

/// The cluster's nodes with all their history, but without their failures. That reads every stored
/// fault and status, so it is not for periodic work.
reliability::ClusterNodes load_nodes(const state::Snapshot& snapshot, const std::string& cluster);

/// The same, with their failures in `range`.
reliability::ClusterNodes load_nodes(const state::Snapshot& snapshot, const std::string& cluster,
                                     TimeRange range);

/// The cluster's nodes, at a cost that does not grow with their history before `since`. `downtime`
/// is right only from then on. `history` and `statuses` hold only what membership and sizes rest
/// on.
reliability::ClusterNodes load_nodes_since(const state::Snapshot& snapshot,
                                           const std::string& cluster, Time since);

/// As `load_nodes_since` the start of `range`, with the nodes' faults and failures in it.
reliability::ClusterNodes load_nodes_failing_in(const state::Snapshot& snapshot,
                                                const std::string& cluster, TimeRange range);

struct BrokenNodes {
  reliability::ClusterNodes records;  ///< Only `nodes` and `gpus_per_node` are set.
  /// A node may be missing if it broke before this, since there were too many.
  Time complete_from = kDistantPast;
};

/// The nodes that have been broken at any time from `since` on, with all their history, and perhaps
/// a few others. Of those that are still broken, and of the rest, only the latest `most` are given.
BrokenNodes load_broken_nodes(const state::Snapshot& snapshot, const std::string& cluster,
                              Time since, std::size_t most);

}  // namespace fleetpulse::answers
