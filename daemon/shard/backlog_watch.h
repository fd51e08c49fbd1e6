#pragma once

#include <atomic>
#include <thread>

#include "daemon/shard/layout.h"

namespace fleetpulse::shard {

/// Asks Kafka, now and then, whether the members together are behind the source topics. No member
/// can tell that from its own part of them.
class BacklogWatch {
 public:
  /// `layout` must outlive it.
  explicit BacklogWatch(const Layout& layout);

  /// True until it is known otherwise. Any thread may call it.
  bool has_backlog() const { return has_backlog_; }

 private:
  std::atomic<bool> has_backlog_ = true;
  std::jthread thread_;
};

}  // namespace fleetpulse::shard
