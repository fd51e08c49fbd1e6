#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "base/threads/mutex.h"
#include "daemon/shard/layout.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::shard {

using Snapshots = std::map<ShardId, std::shared_ptr<const state::Snapshot>>;

/// Carries slow answers, such as trained models, from one merged snapshot to the next. Any thread
/// may use it.
class KeptMemo {
 public:
  /// The same memo for as long as the site and the set of shards stay the same, and nothing is
  /// undone or erased.
  std::shared_ptr<state::Memo> of(const Snapshots& shards, const std::shared_ptr<const Site>& site);

 private:
  Mutex mutex_;
  std::vector<ShardId> shards_ GUARDED_BY(mutex_);
  std::shared_ptr<const Site> site_ GUARDED_BY(mutex_);
  std::int64_t take_backs_ GUARDED_BY(mutex_) = 0;
  std::shared_ptr<state::Memo> memo_ GUARDED_BY(mutex_);
};

/// Presents the shards as one snapshot. Every key begins with its cluster, so each
/// read goes to one shard, and every question works as it does on a single instance.
state::Snapshot merge(const Snapshots& shards, const Layout& layout,
                      const std::shared_ptr<const Site>& site, ClockSource clock, KeptMemo& memo);

}  // namespace fleetpulse::shard
