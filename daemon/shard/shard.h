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
    std::string url;  ///< This member's.
    state::ThroughputObserver observer;
    /// Sends input that the shard refused to where all rejections are kept.
    std::function<void(state::RejectedInput)> send_rejection;
    std::function<bool()> sources_have_backlog;
  };

  /// Returns at once. In the background it fences the last owner, restores, and starts to read.
  Shard(ShardId id, Config config, Context context);

  /// Commits what it can within a few seconds.
  ~Shard();

  /// Null until it has been restored, and once it has failed.
  std::shared_ptr<const service::Publication> latest() const;

  /// The cause is logged. Most often another member has taken the shard.
  bool has_failed() const { return has_failed_; }

  /// Why it could not be taken over, once it has failed so. Otherwise empty.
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
