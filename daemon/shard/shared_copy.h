#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <string>
#include <thread>

#include "base/threads/current.h"
#include "daemon/service/engine.h"
#include "daemon/shard/layout.h"

namespace fleetpulse::shard {

/// The thread that keeps this member's copy of the shared topic. The copy tells the member who owns
/// each shard, and lets it predict for the whole fleet without asking other members.
class SharedCopy {
 public:
  using Owners = std::map<ShardId, std::string>;  ///< Each owner's URL.

  /// Publishes the training rows to `context.training_rows`, and tells its observer of finished
  /// attempts. `layout` must outlive it.
  SharedCopy(service::EngineContext context, const Layout& layout);

  /// Any thread may call these.
  bool has_caught_up() const { return has_caught_up_; }
  std::int64_t messages_lost() const { return messages_lost_; }
  std::shared_ptr<const Owners> owners() const { return owners_.get(); }

 private:
  void run(const std::stop_token& stop);
  void follow(const std::stop_token& stop);
  void publish(const state::Store& store);

  const service::EngineContext context_;
  const Layout& layout_;
  const std::filesystem::path folder_;
  state::TrainingChanges changes_;
  std::atomic<bool> has_caught_up_ = false;
  std::atomic<std::int64_t> messages_lost_ = 0;
  Current<const Owners> owners_{std::make_shared<const Owners>()};
  std::jthread thread_;
};

}  // namespace fleetpulse::shard
