#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "connectors/kafka/internal/client.h"
#include "connectors/kafka/loss.h"

namespace fleetpulse::kafka {

/// Whether an item from a consumer's queue says that a batch is corrupt. librdkafka misreads the
/// rest of that fetch, so the partition must be fetched anew.
bool is_corruption(const rd_kafka_message_t& item);

/// Having misread a fetch, librdkafka may ask for an offset that never existed, and report it out
/// of range even after the new fetch has begun. After a corruption, this many such reports are
/// ignored.
inline constexpr int kMaxFalseResets = 3;

/// One consumer's record of the messages that it could not read. Each loss is logged once. For one
/// thread at a time.
class Losses {
 public:
  Losses(Settings settings, Log log) : settings_(std::move(settings)), log_(std::move(log)) {}

  /// Returns the offset to fetch from after `corruption`, for a consumer that has read everything
  /// before `unread`. That is the batch's end, or no further than before if the batch is intact on
  /// a second reading or the brokers do not answer. It waits for a few dozen fetches at most.
  std::int64_t pass_corrupt_batch(const rd_kafka_message_t& corruption, std::int64_t unread);

  /// Notes that retention deleted the offsets in [from, to) before they were read.
  void note_expiry(const TopicPartition& partition, std::int64_t from, std::int64_t to);

  /// How many messages were lost in all.
  std::int64_t messages() const { return messages_; }

  /// The losses since the last call.
  std::vector<Loss> take() { return std::exchange(untaken_, {}); }

 private:
  void note(Loss loss);

  const Settings settings_;
  const Log log_;
  // Keyed by librdkafka's error text. Its checksums tell the batch from one at the same offset in a
  // recreated topic.
  std::map<std::pair<TopicPartition, std::string>, std::int64_t> batch_ends_;
  std::vector<Loss> untaken_;
  std::int64_t messages_ = 0;
};

}  // namespace fleetpulse::kafka
