#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "daemon/pipeline/snapshot.h"
#include "models/reliability/cause.h"
#include "models/reliability/node_reader.h"
#include "models/reliability/node_status.h"

namespace fleetpulse::query {

inline constexpr double kUsualGpusPerNode = 8;

/// Finds racks in the rack file, else as faults have named them. Its arguments must outlive it.
class RackFinder {
 public:
  RackFinder(const pipeline::Snapshot& snapshot, std::string_view cluster);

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

  bool is_out_at(Time time) const;
  /// Within `part` of the time that it was watched.
  double days_in_service(TimeRange part = {}) const;
};

struct ClusterNodes {
  /// Every node that an event or the rack file names.
  std::map<std::string, NodeRecord> nodes;
  /// Those that the cluster's configured `gpus` imply besides, which have never failed.
  std::int64_t unseen = 0;
  /// Nothing but their own faults names any node, so sound ones are missing.
  bool lacks_sound_nodes = false;
  double gpus_per_node = kUsualGpusPerNode;  ///< The median.
  TimeRange watched;
};

/// Without failures, which are the dear part.
ClusterNodes load_nodes(const pipeline::Snapshot& snapshot, const std::string& cluster);

/// With the failures in `range`.
ClusterNodes load_nodes(const pipeline::Snapshot& snapshot, const std::string& cluster,
                        TimeRange range);

}  // namespace fleetpulse::query
