#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>

#include "connectors/kafka/internal/client.h"
#include "tests/connectors/kafka/harness.h"

namespace fleetpulse::kafka {

/// Does to the jobs topic what operators and other producers do. Failures are exceptions.
class Admin {
 public:
  explicit Admin(Settings settings) : settings_(std::move(settings)) {}

  void create_topic(int partitions) {
    const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> request(
        rd_kafka_NewTopic_new(topic(), partitions, 1, error_.data(), error_.size()));
    administer(rd_kafka_CreateTopics, request.get());
    await_partitions(partitions);
  }

  void delete_topic() {
    const Owned<rd_kafka_DeleteTopic_t, rd_kafka_DeleteTopic_destroy> request(
        rd_kafka_DeleteTopic_new(topic()));
    administer(rd_kafka_DeleteTopics, request.get());
    await_partitions(0);
  }

  void grow_topic(int partitions) {
    const Owned<rd_kafka_NewPartitions_t, rd_kafka_NewPartitions_destroy> request(
        rd_kafka_NewPartitions_new(topic(), partitions, error_.data(), error_.size()));
    administer(rd_kafka_CreatePartitions, request.get());
    await_partitions(partitions);
  }

  /// Deletes the older records of partition 0, as retention would.
  void expire_before(std::int64_t offset) {
    const auto offsets = first_partition_at(offset);
    const Owned<rd_kafka_DeleteRecords_t, rd_kafka_DeleteRecords_destroy> request(
        rd_kafka_DeleteRecords_new(offsets.get()));
    administer(rd_kafka_DeleteRecords, request.get());
  }

  /// What a lag monitor sees for partition 0; negative if nothing.
  std::int64_t committed_offset() const {
    const Client client(settings_, {.type = RD_KAFKA_CONSUMER}, {});
    const auto offsets = first_partition_at(RD_KAFKA_OFFSET_INVALID);
    rd_kafka_committed(client.handle(), offsets.get(), kTimeoutMs);
    return offsets->elems[0].offset;
  }

  void publish_in_transaction(Payloads payloads, bool commit) const {
    const Client client(settings_, {.fixed = {{"transactional.id", topic()}}}, {});
    const auto handle = client.open_topic(topic());
    check(rd_kafka_init_transactions(client.handle(), kTimeoutMs));
    check(rd_kafka_begin_transaction(client.handle()));
    for (auto& payload : payloads) {
      rd_kafka_produce(handle.get(), 0, RD_KAFKA_MSG_F_COPY, payload.data(), payload.size(),
                       nullptr, 0, nullptr);
    }
    rd_kafka_flush(client.handle(), kTimeoutMs);  // Aborted records must reach the log too.
    check(commit ? rd_kafka_commit_transaction(client.handle(), -1)
                 : rd_kafka_abort_transaction(client.handle(), -1));
  }

 private:
  static constexpr int kTimeoutMs = kTestTimeout.count();

  const char* topic() const { return settings_.jobs_topic.c_str(); }

  static void check(rd_kafka_error_t* result) {
    if (const OwnedError error{result}) {
      throw std::runtime_error(rd_kafka_error_string(error.get()));
    }
  }

  OwnedPartitionList first_partition_at(std::int64_t offset) const {
    OwnedPartitionList offsets(rd_kafka_topic_partition_list_new(1));
    rd_kafka_topic_partition_list_add(offsets.get(), topic(), 0)->offset = offset;
    return offsets;
  }

  void administer(auto call, auto* request) const {
    const OwnedQueue replies(rd_kafka_queue_new(client_.handle()));
    call(client_.handle(), &request, 1, nullptr, replies.get());
    const Owned<rd_kafka_event_t, rd_kafka_event_destroy> reply(
        rd_kafka_queue_poll(replies.get(), kTimeoutMs));
    if (!reply || rd_kafka_event_error(reply.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) {
      throw std::runtime_error(reply ? rd_kafka_event_error_string(reply.get()) : "no reply");
    }
  }

  // The controller answers a request before the broker has acted on it.
  void await_partitions(int count) const {
    const auto handle = client_.open_topic(topic());
    constexpr Duration kPause{20};
    for (Duration waited{0}; waited < kTestTimeout; waited += kPause) {
      const rd_kafka_metadata_t* answer = nullptr;
      rd_kafka_metadata(client_.handle(), 0, handle.get(), &answer, kTimeoutMs);
      const OwnedMetadata metadata(answer);
      if (metadata && metadata->topics[0].partition_cnt == count) {
        return;
      }
      std::this_thread::sleep_for(kPause);
    }
    throw std::runtime_error("the topic never came to have the partitions asked for");
  }

  Settings settings_;
  Client client_{settings_, {.fixed = {{"allow.auto.create.topics", "false"}}}, {}};
  std::array<char, 256> error_{};
};

}  // namespace fleetpulse::kafka
