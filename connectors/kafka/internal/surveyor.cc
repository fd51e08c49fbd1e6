#include "connectors/kafka/internal/surveyor.h"

#include <fmt/core.h>

#include <span>
#include <utility>

namespace fleetpulse::kafka {
namespace {

constexpr Duration kInterval{500};
constexpr int kRequestTimeoutMs = 2000;
// Elections and single slow answers pass by themselves, and are not worth an operator's attention.
constexpr Duration kGrace{3000};

template <class Item>
std::span<Item> items(Item* first, int count) {
  return {first, static_cast<std::size_t>(count)};
}

// `which` is RD_KAFKA_OFFSET_BEGINNING or RD_KAFKA_OFFSET_END. Null if the brokers did not say.
OwnedPartitionList ask_offsets(const Client& client, const rd_kafka_topic_partition_list_t& wanted,
                               std::int64_t which) {
  OwnedPartitionList answers(rd_kafka_topic_partition_list_copy(&wanted));
  for (auto& answer : items(answers->elems, answers->cnt)) {
    answer.offset = which;
  }
  const auto error = rd_kafka_offsets_for_times(client.handle(), answers.get(), kRequestTimeoutMs);
  return error == RD_KAFKA_RESP_ERR_NO_ERROR ? std::move(answers) : nullptr;
}

void measure_extents(const Client& client, const rd_kafka_topic_partition_list_t& wanted,
                     Survey& survey) {
  const auto begins = ask_offsets(client, wanted, RD_KAFKA_OFFSET_BEGINNING);
  const auto ends = begins ? ask_offsets(client, wanted, RD_KAFKA_OFFSET_END) : nullptr;
  if (!ends) {
    survey.problem = "some Kafka brokers are not answering for the partitions that they lead";
    return;
  }
  for (const auto& end : items(ends->elems, ends->cnt)) {
    const auto* begin = rd_kafka_topic_partition_list_find(begins.get(), end.topic, end.partition);
    if (begin->offset >= 0 && end.offset >= 0) {
      survey.partitions[{end.topic, end.partition}] = Extent{begin->offset, end.offset};
    }
  }
}

}  // namespace

Surveyor::Surveyor(Client& client, std::string brokers)
    : client_(client),
      brokers_(std::move(brokers)),
      latest_(std::make_shared<Survey>(Survey{.problem = "connecting to Kafka at " + brokers_})),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::shared_ptr<const Survey> Surveyor::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

void Surveyor::hurry() {
  is_hurried_ = true;
  client_.wake();
}

void Surveyor::run(const std::stop_token& stop) {
  const std::stop_callback wake_to_stop(stop, [this] { client_.wake(); });
  while (!stop.stop_requested()) {
    const auto previous = latest();
    const auto started = Clock::now();
    auto survey = std::make_shared<Survey>(take_survey(*previous));

    troubled_since_ =
        survey->problem.empty() ? std::nullopt : std::optional(troubled_since_.value_or(started));
    if (troubled_since_ && Clock::now() - *troubled_since_ < kGrace) {
      survey->connected = survey->connected || previous->connected;
      survey->problem = previous->problem;
    } else {
      survey->outages += previous->connected && !survey->connected ? 1 : 0;
      report(*survey);
    }
    {
      const std::scoped_lock lock(mutex_);
      latest_ = std::move(survey);
    }

    const auto next = Clock::now() + kInterval;
    for (auto now = Clock::now();
         now < next && !stop.stop_requested() && !is_hurried_.exchange(false); now = Clock::now()) {
      client_.serve_callbacks(std::chrono::ceil<Duration>(next - now));
    }
  }
}

Survey Surveyor::take_survey(const Survey& previous) {
  const rd_kafka_metadata_t* answer = nullptr;
  const auto error =
      rd_kafka_metadata(client_.handle(), /*all_topics=*/0, nullptr, &answer, kRequestTimeoutMs);
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
    client_.serve_callbacks(Duration::zero());  // They bring the cause.
    Survey survey = previous;
    survey.connected = false;
    survey.problem = client_.describe_outage();
    return survey;
  }
  client_.forget_connection_error();

  Survey survey{.answered = true, .connected = true, .outages = previous.outages};
  const OwnedPartitionList with_leader(rd_kafka_topic_partition_list_new(0));
  for (const auto& topic : items(metadata->topics, metadata->topic_cnt)) {
    list_partitions(topic, previous, survey, *with_leader);
  }
  if (with_leader->cnt > 0) {
    measure_extents(client_, *with_leader, survey);
  }
  return survey;
}

void Surveyor::list_partitions(const rd_kafka_metadata_topic_t& topic, const Survey& previous,
                               Survey& survey, rd_kafka_topic_partition_list_t& with_leader) {
  if (topic.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
    if (missing_topics_.insert(topic.topic).second) {
      client_.log(LogLevel::kInfo,
                  fmt::format("the Kafka topic {} does not exist; it will be read once it does",
                              topic.topic));
    }
    return;
  }
  if (topic.err != RD_KAFKA_RESP_ERR_NO_ERROR) {
    survey.problem =
        fmt::format("cannot read the Kafka topic {}: {}", topic.topic, rd_kafka_err2str(topic.err));
    return;
  }
  if (missing_topics_.erase(topic.topic) > 0) {
    client_.log(LogLevel::kInfo, fmt::format("the Kafka topic {} now exists", topic.topic));
  }
  for (const auto& partition : items(topic.partitions, topic.partition_cnt)) {
    const TopicPartition name{topic.topic, partition.id};
    const auto known = previous.partitions.find(name);
    survey.partitions[name] = known == previous.partitions.end() ? std::nullopt : known->second;
    if (partition.leader >= 0) {
      rd_kafka_topic_partition_list_add(&with_leader, topic.topic, partition.id);
    } else {
      survey.problem = fmt::format("partition {} of the Kafka topic {} has no leader", partition.id,
                                   topic.topic);
    }
  }
}

void Surveyor::report(const Survey& survey) {
  const bool has_problem = !survey.problem.empty();
  if (has_problem == has_reported_problem_ && survey.connected == has_reported_connection_) {
    return;
  }
  if (has_problem) {
    client_.log(LogLevel::kWarning, survey.problem + "; retrying");
  } else if (has_reported_problem_) {
    client_.log(LogLevel::kInfo, fmt::format("Kafka at {} is back", brokers_));
  } else {
    client_.log(LogLevel::kInfo, fmt::format("connected to Kafka at {}", brokers_));
  }
  has_reported_problem_ = has_problem;
  has_reported_connection_ = survey.connected;
}

}  // namespace fleetpulse::kafka
