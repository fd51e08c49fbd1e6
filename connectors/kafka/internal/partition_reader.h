#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "connectors/kafka/consumer.h"
#include "connectors/kafka/internal/client.h"
#include "connectors/kafka/internal/losses.h"

namespace fleetpulse::kafka {

/// The queue that every partition is fetched into.
struct FetchQueue {
  OwnedQueue handle;
  /// When the queue was last found empty. Everything in it arrived later.
  std::chrono::steady_clock::time_point emptied_at;
};

/// One partition's part in the consumer's status.
struct Progress {
  /// Everything before this has been read. Unlike the position, it passes transaction markers.
  std::int64_t cursor = 0;
  /// The end as of the latest fetch, which is fresher than the polled metadata. 0 once it is
  /// reached.
  std::int64_t fetched_end = 0;
  bool has_reached_end = false;
  Time event_time = kDistantPast;
  std::int64_t rewinds = 0;
  std::string problem;
};

/// Fetches one partition into a shared queue, and keeps its position.
///
/// librdkafka cannot tell a recreated topic from the old one. So whenever the log may have been
/// replaced (at start, after an outage, after a silence) the last record is read again and its hash
/// compared. If it differs, or the offset is out of range, reading restarts at the beginning, and
/// the first offset found there tells what was lost.
class PartitionReader {
 public:
  /// Starts at its entry in `positions`, if there is one, and keeps that entry up to date.
  PartitionReader(const Client& client, rd_kafka_topic_t* topic, const FetchQueue& queue,
                  TopicPartition name, LogPositions& positions, Losses& losses);
  ~PartitionReader();
  PartitionReader(const PartitionReader&) = delete;
  PartitionReader& operator=(const PartitionReader&) = delete;

  /// Takes this partition's next item from the queue. Returns whether it went to `handle`.
  bool take(OwnedMessage message, const RecordHandler& handle);

  /// Brings the position's hash and the progress up to date. After a `take`, the position must not
  /// be stored until this has been called.
  const Progress& update_progress();

  /// Checks that the log is still the same one before trusting any more of it.
  void check_log();
  /// Calls `check_log` only for a partition that has long been quiet, or was missing. Cheap to call
  /// often.
  void check_log_if_idle();

 private:
  using Clock = std::chrono::steady_clock;

  enum class State : std::uint8_t {
    kReading,
    kAtEnd,
    kCheckPending,  ///< The topic went missing, so the next record starts a check.
    kChecking,      ///< The next record should be the last one read.
    kRewinding,     ///< The next offset is the beginning of the log.
  };

  bool can_check_log() const;
  bool has_been_silent_for(Duration duration) const;
  bool should_deliver(const rd_kafka_message_t& message);
  void deliver(OwnedMessage message, const RecordHandler& handle);
  void reach_end(std::int64_t offset);
  void mark_at_end();
  void handle_error(const rd_kafka_message_t& error);
  void pass_corrupt_batch(const rd_kafka_message_t& corruption);
  void find_beginning_at(std::int64_t offset);

  void hash_last_record();
  void fetch_from_position();
  void rewind();
  void fetch_from(std::int64_t offset, State state);

  const Client& client_;
  rd_kafka_topic_t* const topic_;
  const FetchQueue& queue_;
  const TopicPartition name_;
  LogPositions& positions_;
  Losses& losses_;
  LogPosition* position_ = nullptr;  // In positions_; null until the beginning has been found.

  State state_ = State::kRewinding;
  bool is_fetching_ = false;
  int resets_to_ignore_ = 0;  // See kMaxFalseResets.
  Clock::time_point at_end_since_;
  OwnedMessage unhashed_record_;  // Only a poll's last record is worth hashing.
  Progress progress_;
};

}  // namespace fleetpulse::kafka
