#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "base/threads/mutex.h"
#include "daemon/service/writer.h"
#include "daemon/shard/changelog.h"

namespace fleetpulse::shard {

/// One shard, while this member owns it: a store of its own, and the Writer of a single instance on
/// one partition of the events topic. Each commit goes to the changelog first, and to disk second,
/// so that the disk is only ever a copy. Any thread may call any method.
class Shard {
 public:
  struct Context {
    const Layout& layout;
    std::string url;  ///< The URL of this member.
    state::ThroughputObserver observer;
    /// Sends a rejection to the first shard, which keeps them all.
    std::function<void(state::RejectedInput)> send_rejection;
    std::function<bool()> sources_have_backlog;
  };

  /// Returns at once. A thread then fences the previous owner, restores the store and starts the
  /// writer.
  Shard(ShardId id, Config config, Context context);

  /// Commits what it can within a few seconds.
  ~Shard();

  /// Null until the shard has been restored, and again once it has failed.
  std::shared_ptr<const service::Publication> latest() const;

  /// The cause is logged. Most often another member has taken the shard.
  bool has_failed() const { return has_failed_; }

  /// Why the shard could not be opened. Empty unless opening failed.
  std::string why_not_opened() const { return has_failed_ ? why_not_opened_ : ""; }

  void change_site(const Site& site);

 private:
  void open(const std::stop_token& stop);
  std::optional<Time> read(const kafka::Record& record, ingest::Ingester& ingester);

  const ShardId id_;
  const Config config_;
  const Context context_;
  formats::DecodeOptions options_;
  std::string why_not_opened_;  // Written before has_failed_.
  std::atomic<bool> has_failed_ = false;
  service::Latest latest_;
  std::unique_ptr<state::Store> store_;
  std::optional<Changelog> changelog_;

  Mutex mutex_;
  std::optional<Site> next_site_ GUARDED_BY(mutex_);
  std::unique_ptr<service::Writer> writer_ GUARDED_BY(mutex_);

  std::jthread opener_;
};

}  // namespace fleetpulse::shard
