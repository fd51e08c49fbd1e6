#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "daemon/shard/merge.h"
#include "daemon/shard/shard.h"

namespace fleetpulse::shard {

/// This member's open shards, kept in step with those that the consumer group has assigned to it.
/// For one thread.
class OwnedShards {
 public:
  using Open = std::function<std::unique_ptr<Shard>(ShardId)>;

  OwnedShards(Open open, std::string own_url)
      : open_(std::move(open)), own_url_(std::move(own_url)) {}

  /// Opens the `assigned` shards that are not open. A shard that has failed, or that `owners` has
  /// long listed under another member, is closed and reopened after a pause. `owners` is null while
  /// the owners are unknown.
  void follow(const std::set<ShardId>& assigned, const std::map<ShardId, std::string>* owners);

  /// Commits and closes the shards, in parallel.
  void release(const std::set<ShardId>& shards);

  void change_site(const Site& site);

  /// The latest publication of each assigned shard: null while the shard is not being served.
  std::map<ShardId, std::shared_ptr<const service::Publication>> publications() const;

  /// Why the last try to open a shard failed, if that shard is still not served. Otherwise empty.
  std::string problem() const;

 private:
  using Timer = std::chrono::steady_clock;
  struct Slot {
    std::unique_ptr<Shard> shard;
    Timer::time_point open_at;
    Timer::time_point confirmed_at;
    std::string why_not_opened;
  };

  Open open_;
  std::string own_url_;
  std::map<ShardId, Slot> slots_;
};

}  // namespace fleetpulse::shard
