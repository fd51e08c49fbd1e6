#pragma once

#include <librdkafka/rdkafka.h>

#include "connectors/kafka/consumer.h"

namespace fleetpulse::kafka {

/// Its views last as long as `message` and `topic`.
inline Record record_of(const rd_kafka_message_t& message, std::string_view topic) {
  const Time time{Duration{rd_kafka_message_timestamp(&message, nullptr)}};
  return {.topic = topic,
          .partition = message.partition,
          .offset = message.offset,
          // Clients that set none send -1 or 0, and a producer can claim any time at all.
          .timestamp = time > Time{} && time < kDistantFuture ? std::optional{time} : std::nullopt,
          .payload = {static_cast<const char*>(message.payload), message.len},
          .key = {static_cast<const char*>(message.key), message.key_len}};
}

}  // namespace fleetpulse::kafka
