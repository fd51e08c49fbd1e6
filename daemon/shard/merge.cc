#include "daemon/shard/merge.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <ranges>
#include <utility>

#include "daemon/service/process.h"
#include "state/fold/memo.h"

namespace fleetpulse::shard {
namespace {

class RoutedRows : public state::Rows {
 public:
  RoutedRows(Snapshots shards, Layout layout)
      : shards_(std::move(shards)), layout_(std::move(layout)) {}

  std::optional<std::string> get(std::string_view key) const override {
    const auto shard = shards_.find(layout_.shard_of_key(key));
    return shard == shards_.end() ? std::nullopt : shard->second->store.get(key);
  }

  void scan(std::string_view from, std::string_view to,
            const state::View::Visitor& visit) const override {
    if (const auto shard = shards_.find(layout_.shard_of_key(from)); shard != shards_.end()) {
      shard->second->store.scan(from, to, visit);
    }
  }

 private:
  Snapshots shards_;
  Layout layout_;
};

/// "Now" for the merged shards: the newest event's time, or the wall clock held back by the shard
/// that lags most.
Time now_of(const Snapshots& shards, ClockSource clock) {
  Time now = clock == ClockSource::kWall ? service::wall_clock() : Time{};
  for (const auto& [id, shard] : shards) {
    if (!shard->clusters.empty()) {
      now = clock == ClockSource::kWall ? std::min(now, shard->now) : std::max(now, shard->now);
    }
  }
  return now;
}

}  // namespace

std::shared_ptr<state::Memo> KeptMemo::of(const Snapshots& shards,
                                          const std::shared_ptr<const Site>& site) {
  const auto ids = shards | std::views::keys;
  std::int64_t take_backs = 0;
  for (const auto& [id, shard] : shards) {
    take_backs += shard->counters.events[kHistoryChangeType];
  }
  // This is freed after the lock is, since freeing a memo awaits its renewals.
  std::shared_ptr<state::Memo> outdated;
  const Lock lock(mutex_);
  if (!memo_ || site != site_ || take_backs != take_backs_ || !std::ranges::equal(ids, shards_)) {
    outdated = std::exchange(memo_, std::make_shared<state::Memo>());
    shards_.assign(ids.begin(), ids.end());
    site_ = site;
    take_backs_ = take_backs;
  }
  return memo_;
}

state::Snapshot merge(const Snapshots& shards, const Layout& layout,
                      const std::shared_ptr<const Site>& site, ClockSource clock, KeptMemo& memo) {
  state::Snapshot merged{.now = now_of(shards, clock),
                         .site = site,
                         .store = state::View{std::make_shared<RoutedRows>(shards, layout)},
                         .memo = memo.of(shards, site)};
  auto& events = merged.counters.events;
  for (const auto& [id, shard] : shards) {
    merged.clusters.insert(shard->clusters.begin(), shard->clusters.end());
    std::ranges::transform(events, shard->counters.events, events.begin(), std::plus{});
    if (id == kFirstShard) {
      merged.counters.rejected = shard->counters.rejected;
    }
  }
  return merged;
}

}  // namespace fleetpulse::shard
