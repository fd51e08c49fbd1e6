#pragma once

#include <map>
#include <memory>

#include "daemon/shard/layout.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::shard {

using Snapshots = std::map<ShardId, std::shared_ptr<const state::Snapshot>>;

/// Shards as one snapshot. Every key begins with its cluster, so each read goes to the one shard
/// that has it, and every query works on the result as on a single instance's. It has a memo of its
/// own.
state::Snapshot merge(const Snapshots& shards, const Layout& layout,
                      std::shared_ptr<const Site> site, ClockSource clock);

}  // namespace fleetpulse::shard
