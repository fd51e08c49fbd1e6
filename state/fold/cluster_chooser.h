#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "events/event.h"
#include "models/rules.h"
#include "state/store/store.h"

namespace fleetpulse::state {

/// How well a cluster knows a node. The values are weights.
enum class NodeMatch : std::uint8_t { kNone, kByShortName, kByDomain };

/// A cluster that has used the short name only with other domains does not know the node.
NodeMatch match_node(const View& view, std::string_view cluster, std::string_view node);

/// Splits one job's or node's events, in time order, into those that must stay together: each of a
/// job's submissions or unbroken stretches of log, and each run of one spelling of a node's name.
std::vector<std::span<Event>> episodes_of(std::span<Event> events);

/// Finds the clusters that events without one belong to. It remembers nodes, so it is for one
/// batch.
class ClusterChooser {
 public:
  /// `clusters` are all that `view` has. `view` and `rules` must outlive it.
  ClusterChooser(const View& view, std::vector<std::string> clusters, const Rules& rules);

  /// Those that had the episode's job at its time, or else know most of its nodes. Usually one.
  std::vector<std::string> choose(std::span<const Event> episode);

  /// Whether `cluster` had the episode's job at its time, on nodes that do not rule it out.
  bool had_job(std::string_view cluster, std::span<const Event> episode) const;

 private:
  /// One for each cluster.
  const std::vector<int>& weights_of(std::string_view node);

  const View& view_;
  std::vector<std::string> clusters_;
  const Rules& rules_;
  absl::flat_hash_map<std::string, std::vector<int>> weights_;
};

}  // namespace fleetpulse::state
