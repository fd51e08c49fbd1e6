#include "daemon/service/kafka_clients.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/text.h"
#include "connectors/formats/native/encoder.h"
#include "connectors/kafka/support.h"
#include "daemon/config/secrets.h"
#include "daemon/service/process.h"
#include "events/limits.h"

namespace fleetpulse::service {
namespace {

struct SubjectOf {
  const std::string& operator()(const JobMessage& message) const { return message.job; }
  const std::string& operator()(const PowerMessage& message) const { return message.board; }
  const std::string& operator()(const InferenceSample& sample) const { return sample.id; }
  const std::string& operator()(const GpuSample& sample) const { return sample.node; }
  const std::string& operator()(const JobList& list) const { return list.scheduler; }
  const std::string& operator()(const ClosedStatementPart& part) const { return part.month; }
  const std::string& operator()(const FeedSigns& heard) const { return heard.signs; }
  const std::string& operator()(const HistoryChange& change) const { return change.id; }
  const std::string& operator()(const NodeEvent& event) const {
    return event.node.empty() ? event.pod : event.node;
  }
};

}  // namespace

kafka::Settings usable_kafka_settings(const Config& config) {
  kafka::Settings settings = with_secrets(config);
  for (const std::string& warning :
       with_config_errors([&] { return kafka::check_support(settings); })) {
    log(LogLevel::kWarning, warning);
  }
  return settings;
}

std::unique_ptr<kafka::Producer> make_producer(const kafka::Settings& settings) {
  return with_config_errors([&] { return std::make_unique<kafka::Producer>(settings, log); });
}

kafka::Message to_message(const Event& event) {
  kafka::Message message{.feed = feed_of(event)};
  if (const std::string& subject = std::visit(SubjectOf{}, event.body); !subject.empty()) {
    message.key = event.cluster + '/' + subject;
  }
  formats::append_json(event, message.payload);
  return message;
}

std::optional<Rejection> refuse_if_too_large(const kafka::Message& message, std::int64_t line,
                                             const kafka::Producer& producer) {
  const std::size_t bytes = message.key.size() + message.payload.size();
  if (bytes <= producer.max_message_bytes()) {
    return std::nullopt;
  }
  return Rejection{
      .reason = RejectReason::kTooLarge,
      .cause = fmt::format("the event is {} bytes as native JSON, and Kafka takes {}; raise "
                           "message.max.bytes in the properties of [kafka], and on the brokers",
                           bytes, producer.max_message_bytes()),
      .line = line,
      .text = to_valid_utf8(message.payload, kMaxRejectedTextBytes)};
}

state::RejectedInput to_rejection(const kafka::Loss& loss) {
  return {{loss.partition.topic, loss.partition.partition, loss.offset},
          wall_clock(),
          {.cause = loss.cause, .line = 1}};
}

}  // namespace fleetpulse::service
