#include "connectors/kafka/internal/metadata_poller.h"

#include <fmt/core.h>

#include <span>
#include <utility>

namespace fleetpulse::kafka {
namespace {

constexpr Duration kInterval{500};
constexpr int kMetadataTimeoutMs = 2000;
// A shorter problem is not reported: leader elections and single slow answers pass by themselves.
constexpr Duration kProblemGrace{3000};

// `which` is RD_KAFKA_OFFSET_BEGINNING or RD_KAFKA_OFFSET_END. Null if the brokers did not say.
OwnedPartitionList ask_offsets(const Client& client, const rd_kafka_topic_partition_list_t& wanted,
                               std::int64_t which) {
  OwnedPartitionList answers(rd_kafka_topic_partition_list_copy(&wanted));
  for (auto& answer : entries_of(*answers)) {
    answer.offset = which;
  }
  const auto error = rd_kafka_offsets_for_times(client.handle(), answers.get(), kMetadataTimeoutMs);
  return error == RD_KAFKA_RESP_ERR_NO_ERROR ? std::move(answers) : nullptr;
}

void fetch_offset_ranges(const Client& client, const rd_kafka_topic_partition_list_t& wanted,
                         Metadata& metadata) {
  const auto begins = ask_offsets(client, wanted, RD_KAFKA_OFFSET_BEGINNING);
  const auto ends = begins ? ask_offsets(client, wanted, RD_KAFKA_OFFSET_END) : nullptr;
  if (!ends) {
    metadata.problem = "some Kafka brokers are not answering for the partitions that they lead";
    return;
  }
  for (const auto& end : entries_of(*ends)) {
    const auto* begin = rd_kafka_topic_partition_list_find(begins.get(), end.topic, end.partition);
    if (begin->offset >= 0 && end.offset >= 0) {
      metadata.partitions[{end.topic, end.partition}] = OffsetRange{begin->offset, end.offset};
    }
  }
}

}  // namespace

MetadataPoller::MetadataPoller(Client& client)
    : client_(client),
      latest_(std::make_shared<Metadata>(
          Metadata{.problem = "connecting to Kafka at " + client.brokers()})),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void MetadataPoller::poll_now() {
  is_poll_requested_ = true;
  client_.wake();
}

void MetadataPoller::run(const std::stop_token& stop) {
  const std::stop_callback wake_to_stop(stop, [this] { client_.wake(); });
  while (!stop.stop_requested()) {
    const auto previous = latest();
    const auto started = Clock::now();
    auto metadata = std::make_shared<Metadata>(fetch(*previous));

    problem_since_ =
        metadata->problem.empty() ? std::nullopt : std::optional(problem_since_.value_or(started));
    if (problem_since_ && Clock::now() - *problem_since_ < kProblemGrace) {
      metadata->connected = metadata->connected || previous->connected;
      metadata->problem = previous->problem;
    } else {
      metadata->outages += previous->connected && !metadata->connected ? 1 : 0;
      log_changes(*metadata);
    }
    latest_.set(std::move(metadata));

    const auto next = Clock::now() + kInterval;
    for (auto now = Clock::now();
         now < next && !stop.stop_requested() && !is_poll_requested_.exchange(false);
         now = Clock::now()) {
      client_.serve_callbacks(std::chrono::ceil<Duration>(next - now));
    }
  }
}

Metadata MetadataPoller::fetch(const Metadata& previous) {
  const OwnedMetadata answer = client_.fetch_metadata(/*all_topics=*/false, kMetadataTimeoutMs);
  if (!answer) {
    client_.serve_callbacks(Duration::zero());  // The error callback records the cause.
    Metadata metadata = previous;
    metadata.connected = false;
    metadata.problem = client_.describe_outage();
    return metadata;
  }
  client_.forget_connection_error();

  Metadata metadata{.answered = true, .connected = true, .outages = previous.outages};
  const OwnedPartitionList with_leader = new_partition_list();
  for (const auto& topic : std::span(answer->topics, answer->topic_cnt)) {
    list_partitions(topic, previous, metadata, *with_leader);
  }
  if (with_leader->cnt > 0) {
    fetch_offset_ranges(client_, *with_leader, metadata);
  }
  return metadata;
}

void MetadataPoller::list_partitions(const rd_kafka_metadata_topic_t& topic,
                                     const Metadata& previous, Metadata& metadata,
                                     rd_kafka_topic_partition_list_t& with_leader) {
  if (topic.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
    if (missing_topics_.insert(topic.topic).second) {
      client_.log(LogLevel::kInfo,
                  fmt::format("the Kafka topic {} does not exist; it will be read once it does",
                              topic.topic));
    }
    return;
  }
  if (topic.err != RD_KAFKA_RESP_ERR_NO_ERROR) {
    metadata.problem =
        fmt::format("cannot read the Kafka topic {}: {}", topic.topic, rd_kafka_err2str(topic.err));
    return;
  }
  if (missing_topics_.erase(topic.topic) > 0) {
    client_.log(LogLevel::kInfo, fmt::format("the Kafka topic {} now exists", topic.topic));
  }
  for (const auto& partition : std::span(topic.partitions, topic.partition_cnt)) {
    const TopicPartition name{topic.topic, partition.id};
    const auto known = previous.partitions.find(name);
    metadata.partitions[name] = known == previous.partitions.end() ? std::nullopt : known->second;
    if (partition.leader >= 0) {
      add_entry(with_leader, name);
    } else {
      metadata.problem = describe_partition(name) + " has no leader";
    }
  }
}

void MetadataPoller::log_changes(const Metadata& metadata) {
  const bool has_problem = !metadata.problem.empty();
  if (has_problem == has_reported_problem_ && metadata.connected == has_reported_connection_) {
    return;
  }
  if (has_problem) {
    client_.log(LogLevel::kWarning, metadata.problem + "; retrying");
  } else if (has_reported_problem_) {
    client_.log(LogLevel::kInfo, fmt::format("Kafka at {} is back", client_.brokers()));
  } else {
    client_.log(LogLevel::kInfo, fmt::format("connected to Kafka at {}", client_.brokers()));
  }
  has_reported_problem_ = has_problem;
  has_reported_connection_ = metadata.connected;
}

}  // namespace fleetpulse::kafka
