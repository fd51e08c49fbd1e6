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

/// Calls `make`, which makes a Kafka client, and turns its failure into a ConfigError. Making a
/// client waits for no broker, so only wrong settings can make it fail.
template <class Make>
auto with_config_errors(const Make& make) {
  try {
    return make();
  } catch (const std::runtime_error& error) {
    throw ConfigError(error.what());
  }
}

/// The settings with their secrets read, having logged any warnings about them. Throws
/// ConfigError if the linked librdkafka cannot do what they ask.
kafka::Settings usable_kafka_settings(const Config& config);

/// A producer that writes to the daemon's log. Throws ConfigError.
std::unique_ptr<kafka::Producer> make_producer(const kafka::Settings& settings);

/// The event as native JSON, keyed so that the events of one job, node or board stay in order.
kafka::Message to_message(const Event& event);

/// Refuses a message that the producer could never send, which would fail its whole batch.
std::optional<Rejection> refuse_if_too_large(const kafka::Message& message, std::int64_t line,
                                             const kafka::Producer& producer);

/// A loss as an entry of `/v1/rejected`, which is stored and so survives a restart.
state::RejectedInput to_rejection(const kafka::Loss& loss);

}  // namespace fleetpulse::service
