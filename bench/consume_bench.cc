// Reads Kafka and decodes it as the daemon does, and keeps nothing: the ceiling on ingest.
//
//     consume_bench BROKERS TOPIC_PREFIX EVENTS

#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>

#include "bench/topics.h"
#include "connectors/formats/decoder.h"
#include "connectors/kafka/consumer.h"

namespace fleetpulse::bench {
namespace {

struct Counter : formats::EventSink {
  void accept(Event&& /*event*/, std::int64_t /*line*/) override { ++events; }
  void reject(Rejection&& rejection) override { throw std::runtime_error(rejection.cause); }

  std::int64_t events = 0;
};

void consume(const std::string& brokers, const std::string& topic_prefix, std::int64_t events) {
  constexpr std::size_t kRecordsPerPoll = 2000;
  kafka::Consumer consumer{prefixed_topics(brokers, topic_prefix), {}, [](auto&&...) {}};
  formats::Decoder decoder;
  formats::DecodeOptions options;
  for (Counter counter; counter.events < events;) {
    consumer.poll(kMinute, kRecordsPerPoll, [&](const kafka::Record& record) {
      options.arrival = record.timestamp.value();
      decoder.decode(record.payload, options, counter);
      return std::nullopt;
    });
  }
}

}  // namespace
}  // namespace fleetpulse::bench

int main(int argc, char** argv) try {
  if (argc != 4) {
    throw std::invalid_argument("usage: consume_bench BROKERS TOPIC_PREFIX EVENTS");
  }
  fleetpulse::bench::consume(argv[1], argv[2], std::stoll(argv[3]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "consume_bench: %s\n", error.what());
  return 1;
}
