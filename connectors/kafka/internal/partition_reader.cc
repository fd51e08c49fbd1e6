#include "connectors/kafka/internal/partition_reader.h"
#include "base/fnv.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace fleetpulse::kafka {
namespace {

constexpr std::uint64_t kNoHash = 0;

// Deleting a topic fails its fetch, after which librdkafka backs off for half a second. A
// shorter silence than this therefore cannot hide a deletion.
constexpr Duration kSuspiciousSilence{400};
// A new log of exactly the old one's length sends no record that would prompt a check.
constexpr Duration kIdleCheckInterval{10'000};

// Stores hold these hashes, so the function must never change.
std::uint64_t hash_of(const rd_kafka_message_t& message) {
  const Record record = record_of(message, {});
  const auto stamp = static_cast<std::uint64_t>(rd_kafka_message_timestamp(&message, nullptr));
  return fnv1a(record.payload, fnv1a(record.key, extend_fnv1a(kEmptyFnv1a, stamp)));
}

}  // namespace

PartitionReader::PartitionReader(const Client& client, rd_kafka_topic_t* topic,
                                 const FetchQueue& queue, TopicPartition name,
                                 LogPositions& positions, Losses& losses)
    : client_(client),
      topic_(topic),
      queue_(queue),
      name_(std::move(name)),
      positions_(positions),
      losses_(losses) {
  const auto stored = positions_.find(name_);
  if (stored == positions_.end()) {
    rewind();
    return;
  }
  position_ = &stored->second;
  progress_.cursor = position_->next_offset;
  fetch_from_position();
}

PartitionReader::~PartitionReader() {
  if (is_fetching_) {
    rd_kafka_consume_stop(topic_, name_.partition);
  }
}

bool PartitionReader::take(OwnedMessage message, const RecordHandler& handle) {
  if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    reach_end(message->offset);
  } else if (is_corruption(*message)) {
    pass_corrupt_batch(*message);
  } else if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
    handle_error(*message);
  } else if (state_ == State::kReading || should_deliver(*message)) {
    deliver(std::move(message), handle);
    return true;
  }
  return false;
}

const Progress& PartitionReader::update_progress() {
  hash_last_record();
  if (state_ == State::kReading) {
    const std::int64_t end =
        cached_offsets(client_.handle(), name_.topic.c_str(), name_.partition).end;
    progress_.fetched_end = std::max<std::int64_t>(end, 0);
    // Under steady traffic no fetch is empty, and so no end is ever announced.
    if (end >= 0 && progress_.cursor >= end) {
      mark_at_end();
    }
  }
  return progress_;
}

void PartitionReader::check_log() {
  if (state_ != State::kChecking && state_ != State::kRewinding && can_check_log()) {
    fetch_from_position();
  }
}

void PartitionReader::check_log_if_idle() {
  if (state_ == State::kCheckPending || has_been_silent_for(kIdleCheckInterval)) {
    check_log();
  }
}

bool PartitionReader::can_check_log() const {
  return position_->next_offset > 0;
}

bool PartitionReader::has_been_silent_for(Duration duration) const {
  return state_ == State::kAtEnd && Clock::now() - at_end_since_ >= duration;
}

// For the first record after a start, an end or an error. False if the record only serves to check
// the log, or will be fetched again after a check.
bool PartitionReader::should_deliver(const rd_kafka_message_t& message) {
  hash_last_record();
  if ((state_ == State::kCheckPending || has_been_silent_for(kSuspiciousSilence)) &&
      can_check_log()) {
    fetch_from_position();
    return false;
  }
  const State state = std::exchange(state_, State::kReading);
  if (state == State::kRewinding) {
    find_beginning_at(message.offset);
  }
  if (state == State::kChecking) {
    // Compaction can also remove the last record. Reading twice is harmless; skipping is not.
    if (message.offset != position_->next_offset - 1 ||
        hash_of(message) != position_->last_record_hash) {
      rewind();
    }
    return false;
  }
  return true;
}

void PartitionReader::deliver(OwnedMessage message, const RecordHandler& handle) {
  const Record record = record_of(*message, name_.topic);
  try {
    progress_.event_time = handle(record).value_or(progress_.event_time);
  } catch (...) {
    fetch_from(record.offset, State::kReading);
    throw;
  }
  position_->next_offset = progress_.cursor = record.offset + 1;
  progress_.problem.clear();
  unhashed_record_ = std::move(message);
}

void PartitionReader::reach_end(std::int64_t offset) {
  hash_last_record();
  if (state_ == State::kRewinding) {
    find_beginning_at(offset);
  } else if (state_ == State::kChecking || offset < position_->next_offset) {
    rewind();
    return;
  }
  mark_at_end();
  progress_.cursor = offset;
  progress_.problem.clear();
}

void PartitionReader::mark_at_end() {
  if (state_ != State::kAtEnd && state_ != State::kCheckPending) {
    state_ = State::kAtEnd;
    // Not the current time: the end may have waited in the queue while the caller was busy.
    at_end_since_ = queue_.emptied_at;
  }
  progress_.fetched_end = 0;
  progress_.has_reached_end = true;
}

void PartitionReader::handle_error(const rd_kafka_message_t& error) {
  switch (error.err) {
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
      if (resets_to_ignore_ == 0 || state_ == State::kRewinding) {
        rewind();
        return;
      }
      --resets_to_ignore_;
      if (state_ == State::kReading) {
        fetch_from(progress_.cursor, State::kReading);
      } else {
        hash_last_record();
        fetch_from_position();
      }
      return;
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
      // Fetching resumes by itself if the topic returns.
      if (state_ == State::kReading || state_ == State::kAtEnd) {
        state_ = State::kCheckPending;
      }
      return;
    default:
      if (progress_.problem.empty()) {
        progress_.problem = fmt::format("cannot read {}: {}", describe_partition(name_),
                                        rd_kafka_message_errstr(&error));
        client_.log(LogLevel::kError, progress_.problem);
      }
  }
}

// The position stays at the last intact record, which is what a later check of the log compares.
void PartitionReader::pass_corrupt_batch(const rd_kafka_message_t& corruption) {
  if (state_ == State::kRewinding) {
    find_beginning_at(corruption.offset);
  }
  resets_to_ignore_ = kMaxFalseResets;
  progress_.cursor = losses_.pass_corrupt_batch(corruption, progress_.cursor);
  fetch_from(progress_.cursor, State::kReading);
}

void PartitionReader::find_beginning_at(std::int64_t offset) {
  if (position_ == nullptr) {
    position_ = &positions_[name_];
  } else if (offset < position_->next_offset) {
    ++progress_.rewinds;
    progress_.event_time = kDistantPast;
    client_.log(LogLevel::kWarning,
                fmt::format("{} was recreated or truncated: whatever followed offset {} is gone, "
                            "and Kafka cannot say how much that was; reading it again from {}",
                            describe_partition(name_), position_->next_offset - 1, offset));
  } else if (offset > progress_.cursor) {
    losses_.note_expiry(name_, progress_.cursor, offset);
  }
  *position_ = {.next_offset = offset, .last_record_hash = kNoHash};
  progress_.cursor = offset;
}

void PartitionReader::hash_last_record() {
  if (unhashed_record_) {
    position_->last_record_hash = hash_of(*unhashed_record_);
    unhashed_record_.reset();
  }
}

void PartitionReader::fetch_from_position() {
  if (!can_check_log()) {
    fetch_from(0, State::kReading);
  } else if (position_->last_record_hash == kNoHash) {
    rewind();  // The position was the log's beginning, so check that it still is.
  } else {
    fetch_from(position_->next_offset - 1, State::kChecking);
  }
}

void PartitionReader::rewind() {
  fetch_from(RD_KAFKA_OFFSET_BEGINNING, State::kRewinding);
}

// Fetches anew, discarding whatever of this partition is still in the queue.
void PartitionReader::fetch_from(std::int64_t offset, State state) {
  if (std::exchange(is_fetching_, false)) {
    rd_kafka_consume_stop(topic_, name_.partition);
  }
  if (rd_kafka_consume_start_queue(topic_, name_.partition, offset, queue_.handle.get()) != 0) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", describe_partition(name_),
                                         rd_kafka_err2str(rd_kafka_last_error())));
  }
  is_fetching_ = true;
  state_ = state;
}

}  // namespace fleetpulse::kafka
