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

/// The cluster's nodes without their failures. Faster, since it reads no interruptions.
reliability::ClusterNodes load_nodes(const state::Snapshot& snapshot, const std::string& cluster);

/// The cluster's nodes with their failures in `range`.
reliability::ClusterNodes load_nodes(const state::Snapshot& snapshot, const std::string& cluster,
                                     TimeRange range);

}  // namespace fleetpulse::answers
