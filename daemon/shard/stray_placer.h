#pragma once

#include <memory>
#include <optional>

#include "state/fold/cluster_chooser.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::shard {

/// Finds the cluster of an event that names none, from the rows that all shards share.
class StrayPlacer {
 public:
  explicit StrayPlacer(std::shared_ptr<const state::Snapshot> shared);

  /// The event in its cluster, if it named none and just one knows its job or node.
  std::optional<Event> place(const Event& event);

 private:
  std::shared_ptr<const state::Snapshot> shared_;
  state::ClusterChooser chooser_;
};

}  // namespace fleetpulse::shard
