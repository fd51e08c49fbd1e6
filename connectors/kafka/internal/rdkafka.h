#pragma once

// Owning pointers and small adapters for librdkafka's C interface.

#include <fmt/core.h>
#include <librdkafka/rdkafka.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "connectors/kafka/consumer.h"

namespace fleetpulse::kafka {

template <auto destroy>
struct Destroy {
  void operator()(auto* object) const { destroy(object); }
};

template <class Object, auto destroy>
using Owned = std::unique_ptr<Object, Destroy<destroy>>;

using OwnedError = Owned<rd_kafka_error_t, rd_kafka_error_destroy>;
using OwnedMetadata = Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>;
using OwnedMessage = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;
using OwnedQueue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using OwnedTopic = Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>;
using OwnedPartitionList =
    Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

inline OwnedPartitionList new_partition_list() {
  return OwnedPartitionList(rd_kafka_topic_partition_list_new(0));
}

inline std::span<rd_kafka_topic_partition_t> entries_of(
    const rd_kafka_topic_partition_list_t& list) {
  return {list.elems, static_cast<std::size_t>(list.cnt)};
}

/// The result is valid until the next entry is added.
inline rd_kafka_topic_partition_t& add_entry(rd_kafka_topic_partition_list_t& list,
                                             const TopicPartition& name) {
  return *rd_kafka_topic_partition_list_add(&list, name.topic.c_str(), name.partition);
}

/// The offsets that a partition holds: [begin, end).
struct OffsetRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// A partition's offsets as of the latest fetch; negative if unknown. Sends no request.
inline OffsetRange cached_offsets(rd_kafka_t* handle, const char* topic, std::int32_t partition) {
  OffsetRange range{-1, -1};
  rd_kafka_get_watermark_offsets(handle, topic, partition, &range.begin, &range.end);
  return range;
}

inline std::string describe_partition(const TopicPartition& name) {
  return fmt::format("partition {} of the Kafka topic {}", name.partition, name.topic);
}

/// The record's views last as long as `message` and `topic`.
inline Record record_of(const rd_kafka_message_t& message, std::string_view topic) {
  const Time time{Duration{rd_kafka_message_timestamp(&message, nullptr)}};
  return {.topic = topic,
          .partition = message.partition,
          .offset = message.offset,
          // Clients that set no timestamp send -1 or 0, and a producer can claim any time at all.
          .timestamp = time > Time{} && time < kDistantFuture ? std::optional{time} : std::nullopt,
          .payload = {static_cast<const char*>(message.payload), message.len},
          .key = {static_cast<const char*>(message.key), message.key_len}};
}

}  // namespace fleetpulse::kafka
