#include "connectors/kafka/admin.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "connectors/kafka/internal/client.h"

namespace fleetpulse::kafka {
namespace {

constexpr int kTimeoutMs = 5000;

using OwnedEvent = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;

[[noreturn]] void refuse(const TopicSpec& topic, std::string_view complaint) {
  std::string options;
  for (const auto& [name, value] : topic.config) {
    options += fmt::format(" --config {}={}", name, value);
  }
  throw UnusableTopic(fmt::format(
      "the Kafka topic {0} {1}; it is to be as made by kafka-topics.sh --create --topic {0} "
      "--partitions {2}{3}",
      topic.name, complaint, topic.partitions, options));
}

void check_config(const TopicSpec& topic, const std::map<std::string, std::string>& actual) {
  for (const auto& [name, wanted] : topic.config) {
    const auto found = actual.find(name);
    if (found != actual.end() &&
        ((name == "cleanup.policy" && found->second != wanted) ||
         (name == "delete.retention.ms" && std::stoll(found->second) < std::stoll(wanted)))) {
      refuse(topic, fmt::format("has {}={}", name, found->second));
    }
  }
}

/// A client that reads and sets a group's offsets without joining the group.
Client outside_group(const Settings& settings, const std::string& group, const Log& log) {
  return {
      settings,
      {.type = RD_KAFKA_CONSUMER, .fixed = {{"group.id", group}, {"enable.auto.commit", "false"}}},
      log};
}

class Admin {
 public:
  Admin(const Settings& settings, const Log& log)
      : client_(settings, {.fixed = {{"allow.auto.create.topics", "false"}}}, log),
        replies_(rd_kafka_queue_new(client_.handle())) {}

  /// Absent for a topic that does not exist, or that this client may not see.
  std::optional<int> partitions_of(const std::string& topic) {
    const OwnedMetadata all = client_.fetch_metadata(/*all_topics=*/true, kTimeoutMs);
    if (!all) {
      fail_for_outage();
    }
    for (const rd_kafka_metadata_topic_t& each : std::span(all->topics, all->topic_cnt)) {
      if (each.topic == topic && each.partition_cnt > 0) {
        return each.partition_cnt;
      }
    }
    return std::nullopt;
  }

  void create(const TopicSpec& topic) {
    std::array<char, 256> error{};
    const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> wanted(
        rd_kafka_NewTopic_new(topic.name.c_str(), topic.partitions, topic.replication_factor,
                              error.data(), error.size()));
    if (!wanted) {
      refuse(topic, fmt::format("cannot be made ({})", error.data()));
    }
    for (const auto& [name, value] : topic.config) {
      rd_kafka_NewTopic_set_config(wanted.get(), name.c_str(), value.c_str());
    }
    rd_kafka_NewTopic_t* request = wanted.get();
    rd_kafka_CreateTopics(client_.handle(), &request, 1, nullptr, replies_.get());
    const OwnedEvent reply = await_reply();
    std::size_t count = 0;
    const rd_kafka_topic_result_t* const result = *rd_kafka_CreateTopics_result_topics(
        rd_kafka_event_CreateTopics_result(reply.get()), &count);
    const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
    if (code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) {
      throw std::runtime_error(fmt::format("the Kafka topic {} is being made", topic.name));
    }
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR) {
      const char* const detail = rd_kafka_topic_result_error_string(result);
      refuse(topic, fmt::format("is missing, and Kafka will not make it ({})",
                                detail != nullptr ? detail : rd_kafka_err2str(code)));
    }
  }

  /// Empty if this client may not read the topic's configuration.
  std::map<std::string, std::string> config_of(const std::string& topic) {
    const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource(
        rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
    rd_kafka_ConfigResource_t* request = resource.get();
    rd_kafka_DescribeConfigs(client_.handle(), &request, 1, nullptr, replies_.get());
    const OwnedEvent reply = await_reply();
    std::size_t count = 0;
    const rd_kafka_ConfigResource_t* const described = *rd_kafka_DescribeConfigs_result_resources(
        rd_kafka_event_DescribeConfigs_result(reply.get()), &count);
    const rd_kafka_ConfigEntry_t** const entries =
        rd_kafka_ConfigResource_configs(described, &count);
    std::map<std::string, std::string> config;
    for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
      if (const char* const value = rd_kafka_ConfigEntry_value(entry)) {
        config.emplace(rd_kafka_ConfigEntry_name(entry), value);
      }
    }
    return config;
  }

 private:
  [[noreturn]] void fail_for_outage() const {
    client_.serve_callbacks(Duration::zero());
    throw std::runtime_error(client_.describe_outage());
  }

  OwnedEvent await_reply() {
    OwnedEvent reply(rd_kafka_queue_poll(replies_.get(), 2 * kTimeoutMs));
    if (!reply || rd_kafka_event_error(reply.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) {
      fail_for_outage();
    }
    return reply;
  }

  Client client_;
  OwnedQueue replies_;
};

}  // namespace

void ensure_topics(const Settings& settings, std::span<const TopicSpec> topics, const Log& log) {
  Admin admin(settings, log);
  for (const TopicSpec& topic : topics) {
    const std::optional<int> partitions = admin.partitions_of(topic.name);
    if (!partitions) {
      admin.create(topic);
      log(LogLevel::kInfo, "made the Kafka topic " + topic.name);
    } else if (*partitions != topic.partitions) {
      refuse(topic, fmt::format("has {} partitions", *partitions));
    } else {
      check_config(topic, admin.config_of(topic.name));
    }
  }
}

std::int64_t group_backlog(const Settings& settings, const std::string& group, const Log& log) {
  const Client client = outside_group(settings, group, log);
  const OwnedPartitionList partitions = new_partition_list();
  Admin admin(settings, log);
  for (const std::string& topic : topic_names(settings)) {
    for (int left = admin.partitions_of(topic).value_or(0); left > 0; --left) {
      add_entry(*partitions, {topic, left - 1});
    }
  }
  const auto check = [&](rd_kafka_resp_err_t error) {
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
      throw std::runtime_error(fmt::format("cannot learn the backlog of the Kafka group {}: {}",
                                           group, rd_kafka_err2str(error)));
    }
  };
  if (partitions->cnt > 0) {
    check(rd_kafka_committed(client.handle(), partitions.get(), kTimeoutMs));
  }
  std::int64_t backlog = 0;
  for (const auto& each : entries_of(*partitions)) {
    std::int64_t begin = 0;
    std::int64_t end = 0;
    check(rd_kafka_query_watermark_offsets(client.handle(), each.topic, each.partition, &begin,
                                           &end, kTimeoutMs));
    backlog += end - std::clamp(each.offset, begin, end);
  }
  return backlog;
}

void set_group_offsets(const Settings& settings, const std::string& group,
                       const LogPositions& positions, const Log& log) {
  if (positions.empty()) {
    return;
  }
  const Client client = outside_group(settings, group, log);
  const OwnedPartitionList offsets = new_partition_list();
  for (const auto& [name, position] : positions) {
    add_entry(*offsets, name).offset = position.next_offset;
  }
  if (const auto error = rd_kafka_commit(client.handle(), offsets.get(), /*async=*/0); error != 0) {
    throw std::runtime_error(fmt::format("cannot set the offsets of the Kafka group {}: {}", group,
                                         rd_kafka_err2str(error)));
  }
}

}  // namespace fleetpulse::kafka
