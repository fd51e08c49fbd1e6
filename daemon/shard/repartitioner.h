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
/// forwards their events to their clusters' shards. A source offset is committed only once its
/// events are durable there. Any thread may call any method.
class Repartitioner {
 public:
  struct Status {
    std::string problem;  ///< Empty when there is none.
    std::map<std::string, std::int64_t> lag_messages;
    std::int64_t messages_lost = 0;
    state::InputCounters counters;  ///< Only skips and warnings: shards count the rest.
  };

  /// `latest` is for its site, and `shared` for the clusters of events that name none. All four
  /// must outlive it.
  Repartitioner(const Config& config, const Layout& layout, const service::Latest& latest,
                const service::Latest& shared);

  /// Sends rejections to the first shard. `done`, if any, is told from the thread whether they got
  /// there. Past a bound on those that wait, they are refused at once.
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
  std::vector<std::function<void(bool)>>
      callbacks_in_flight_;  // The thread's: those whose rejections it took.

  mutable Mutex mutex_;
  Status status_ GUARDED_BY(mutex_);
  std::vector<state::RejectedInput> rejections_ GUARDED_BY(mutex_);
  std::vector<std::function<void(bool)>> callbacks_ GUARDED_BY(mutex_);

  std::jthread thread_;
};

}  // namespace fleetpulse::shard
