#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "connectors/kafka/log.h"
#include "connectors/kafka/loss.h"
#include "connectors/kafka/settings.h"
#include "events/log_position.h"

namespace fleetpulse::kafka {

/// One Kafka message. Its views are valid only until the handler returns.
struct Record {
  std::string_view topic;
  std::int32_t partition = 0;
  std::int64_t offset = 0;
  std::optional<Time> timestamp;
  std::string_view payload;
  std::string_view key;
};

/// Takes a record and returns the newest event time in it, if it has one. That time is the
/// partition's input to `ConsumerStatus::lagging_at`; without one, the previous time is kept.
using RecordHandler = std::function<std::optional<Time>(const Record&)>;

/// The most messages, over all topics, that a consumer can be behind and still be caught up.
inline constexpr std::int64_t kCaughtUpLagMessages = 100'000;

struct ConsumerStatus {
  bool connected = false;
  std::string problem;  ///< In plain words; empty when there is none.

  /// Unread messages by topic, as last known. Empty until a broker has answered; 0 for a topic
  /// that does not exist yet.
  std::map<std::string, std::int64_t> lag_messages;

  /// There is no problem, every partition that exists has been read to its end at least once, and
  /// the lag is at most `kCaughtUpLagMessages`.
  bool caught_up = false;

  /// The oldest event time reached among partitions that are behind: a limit on how far "now" may
  /// advance. It can move back, when a quiet partition gets a message. `kDistantPast` if such a
  /// partition has given no time yet or no broker has answered yet; absent if none is behind.
  std::optional<Time> lagging_at;

  /// Messages known to have expired unread or to be corrupt, since this consumer was made.
  std::int64_t messages_lost = 0;
  /// Partitions found recreated or truncated, and so read again from their beginning.
  std::int64_t partitions_rewound = 0;

  std::int64_t total_lag_messages() const;
  bool is_far_behind() const { return total_lag_messages() > kCaughtUpLagMessages; }
};

/// Reads the committed records of every partition of the configured topics, without joining a
/// consumer group. It waits out brokers that are down, and picks up new topics and partitions.
/// `status` may be called from any thread; the other methods by one thread at a time.
class Consumer {
 public:
  /// Starts at `stored`, and at the beginning of any other partition. Does not wait for a broker.
  /// Throws `std::runtime_error` if the settings are invalid.
  Consumer(const Settings& settings, LogPositions stored, Log log);
  ~Consumer();

  /// Waits up to `timeout` for a record, then hands `handle` those that are ready, up to
  /// `max_records`, a few megabytes or half a second, and returns how many. It may return 0 early.
  /// If `handle` throws, the exception passes through and that record is delivered again later.
  std::size_t poll(Duration timeout, std::size_t max_records, const RecordHandler& handle);

  /// The messages that `poll` had to skip since the last call.
  std::vector<Loss> take_losses();

  /// The positions just after the last records handled. Store them atomically with what those
  /// records changed. Only `poll` changes them.
  const LogPositions& positions() const;

  /// Reports progress under the `group.id` property (default `fleetpulse`), without waiting.
  /// These offsets are never read back.
  void commit_for_lag_monitors();

  ConsumerStatus status() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetpulse::kafka
