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

/// The shards that this member holds, kept in step with those that it has been assigned. For one
/// thread.
class OwnedShards {
 public:
  using Open = std::function<std::unique_ptr<Shard>(ShardId)>;

  OwnedShards(Open open, std::string own_url)
      : open_(std::move(open)), own_url_(std::move(own_url)) {}

  /// Opens those of `assigned` that are not open. One that has failed, or that `owners` has long
  /// not had here, is closed, and opened again after a pause. `owners` is null while it is not
  /// known.
  void follow(const std::set<ShardId>& assigned, const std::map<ShardId, std::string>* owners);

  /// Commits and closes them, all at once.
  void release(const std::set<ShardId>& shards);

  void change_site(const Site& site);

  /// Of each shard that is held: null while it is not being served.
  std::map<ShardId, std::shared_ptr<const service::Publication>> publications() const;

  /// Why a shard that is not being served could not be taken over at the last try. Else empty.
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
