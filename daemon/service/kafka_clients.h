#pragma once

// What the daemon and the commands share in talking to Kafka.

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>

#include "connectors/kafka/loss.h"
#include "connectors/kafka/producer.h"
#include "daemon/config/config.h"
#include "events/event.h"
#include "events/rejection.h"
#include "state/tables/rejected_input.h"

namespace fleetpulse::service {

/// Runs what makes a Kafka client. That waits for no broker, so if it fails the settings are wrong.
template <class Make>
auto blaming_configuration(const Make& make) {
  try {
    return make();
  } catch (const std::runtime_error& error) {
    throw ConfigError(error.what());
  }
}

/// The settings with their secrets read, having logged what is doubtful about them. Throws
/// ConfigError if the linked librdkafka cannot do what they ask.
kafka::Settings usable_kafka_settings(const Config& config);

/// A producer that logs. Throws ConfigError.
std::unique_ptr<kafka::Producer> make_producer(const kafka::Settings& settings);

/// The event as native JSON, keyed so that those of one job, node or board stay in order.
kafka::Message to_message(const Event& event);

/// Refuses a message that the producer could never send, so that it need not fail its neighbours.
std::optional<Rejection> refuse_if_too_large(const kafka::Message& message, std::int64_t line,
                                             const kafka::Producer& producer);

/// A loss as `/v1/rejected` lists it, where it outlasts the log and the counters.
state::RejectedInput to_rejection(const kafka::Loss& loss);

}  // namespace fleetpulse::service
