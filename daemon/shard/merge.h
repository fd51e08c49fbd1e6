#pragma once

#include <map>
#include <memory>

#include "daemon/shard/layout.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::shard {

using Snapshots = std::map<ShardId, std::shared_ptr<const state::Snapshot>>;

/// Presents the shards as one snapshot, with a new memo. Every key begins with its cluster, so each
/// read goes to one shard, and every question works as it does on a single instance.
state::Snapshot merge(const Snapshots& shards, const Layout& layout,
                      std::shared_ptr<const Site> site, ClockSource clock);

}  // namespace fleetpulse::shard
