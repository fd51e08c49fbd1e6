#pragma once

#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "base/threads/mutex.h"
#include "daemon/service/publication.h"
#include "daemon/shard/layout.h"
#include "state/tables/rejected_input.h"

namespace fleetpulse::shard {

/// The thread that reads this member's part of the source topics, however they are keyed, and
/// forwards each event to its cluster's shard. A source offset is committed only once its events
/// are durable in the events topic. Any thread may call any method.
class Repartitioner {
 public:
  struct Status {
    std::string problem;  ///< Empty when there is none.
    std::map<std::string, std::int64_t> lag_messages;
    std::int64_t messages_lost = 0;
    state::InputCounters counters;  ///< Only skips and warnings: shards count the rest.
  };

  /// `latest` gives the site, and `shared` the rows that find a cluster for events that name none.
  /// All four arguments must outlive the repartitioner.
  Repartitioner(const Config& config, const Layout& layout, const service::Latest& latest,
                const service::Latest& shared);

  /// Sends rejections to the first shard. The thread calls `done` with whether they became durable.
  /// If too many are waiting, `done(false)` is called at once.
  void send_rejections(
      std::vector<state::RejectedInput> rejections,
      std::function<void(bool is_durable)> done = [](bool) {});

  Status status() const;

 private:
  class Relay;

  std::vector<state::RejectedInput> take_rejections();
  void run(const std::stop_token& stop);
  void forward(const std::stop_token& stop);

  const Config& config_;
  const Layout& layout_;
  const service::Latest& latest_;
  const service::Latest& shared_;
  std::vector<std::function<void(bool)>> callbacks_in_flight_;  // Only the thread uses it.

  mutable Mutex mutex_;
  Status status_ GUARDED_BY(mutex_);
  std::vector<state::RejectedInput> rejections_ GUARDED_BY(mutex_);
  std::vector<std::function<void(bool)>> callbacks_ GUARDED_BY(mutex_);

  std::jthread thread_;
};

}  // namespace fleetpulse::shard
