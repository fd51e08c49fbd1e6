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

/// How well a node's name matches one that a cluster has seen. The values are used as weights.
enum class NodeMatch : std::uint8_t { kNone, kByShortName, kByDomain };

/// kNone if the cluster has seen the node's short name only with other domains.
NodeMatch match_node(const View& view, std::string_view cluster, std::string_view node);

/// Splits one job's or node's events, in time order, into episodes, each of which goes to one
/// cluster as a whole. A job's episode is one submission or one unbroken stretch of log. A node's
/// is a run of events that spell its name the same way.
std::vector<std::span<Event>> episodes_of(std::span<Event> events);

/// Finds the cluster for events that name none. It caches what it looks up about nodes, so make a
/// new one for each batch.
class ClusterChooser {
 public:
  /// `clusters` are all that `view` has. `view` and `rules` must outlive it.
  ClusterChooser(const View& view, std::vector<std::string> clusters, const Rules& rules);

  /// The clusters that had the episode's job at that time or, failing that, that know most of its
  /// nodes. Usually there is one.
  std::vector<std::string> choose(std::span<const Event> episode);

  /// Whether `cluster` had the episode's job at that time, and not on entirely different nodes.
  bool had_job(std::string_view cluster, std::span<const Event> episode) const;

 private:
  /// The node's NodeMatch with each of `clusters_`.
  const std::vector<int>& weights_of(std::string_view node);

  const View& view_;
  std::vector<std::string> clusters_;
  const Rules& rules_;
  absl::flat_hash_map<std::string, std::vector<int>> weights_;
};

}  // namespace fleetpulse::state
