#include "connectors/kafka/log_reader.h"

#include <fmt/core.h>

#include <utility>

#include "connectors/kafka/internal/client.h"
#include "connectors/kafka/internal/record_of.h"

namespace fleetpulse::kafka {
namespace {

constexpr int kRecordsPerRead = 5000;

ClientOptions reader_options() {
  return {.type = RD_KAFKA_CONSUMER,
          .defaults = {{"fetch.wait.max.ms", "100"},
                       {"fetch.error.backoff.ms", "100"},
                       {"queued.min.messages", "600000"},
                       {"queued.max.messages.kbytes", "131072"}},
          .fixed = {{"auto.offset.reset", "error"},
                    {"enable.auto.commit", "false"},
                    {"enable.auto.offset.store", "false"},
                    {"enable.partition.eof", "true"},
                    {"isolation.level", "read_committed"}}};
}

}  // namespace

class LogReader::Impl {
 public:
  Impl(const Settings& settings, TopicPartition partition, std::int64_t from_offset, Log log)
      : name_(std::move(partition)),
        client_(settings, reader_options(), std::move(log)),
        topic_(client_.open_topic(name_.topic)) {
    if (rd_kafka_consume_start(topic_.get(), name_.partition, from_offset) != 0) {
      throw std::runtime_error(fmt::format("cannot read the Kafka topic {}: {}", name_.topic,
                                           rd_kafka_err2str(rd_kafka_last_error())));
    }
  }

  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() { rd_kafka_consume_stop(topic_.get(), name_.partition); }

  bool read(Duration timeout, const std::function<void(const Record&)>& handle) {
    client_.serve_callbacks(Duration::zero());
    for (int count = 0; count < kRecordsPerRead; ++count) {
      const OwnedMessage message(rd_kafka_consume(
          topic_.get(), name_.partition, count == 0 ? static_cast<int>(timeout.count()) : 0));
      if (!message) {
        break;
      }
      if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
        is_at_end_ = false;
        handle(record_of(*message, name_.topic));
      } else if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        is_at_end_ = true;
      } else if (message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
        throw OffsetIsGone(
            fmt::format("partition {} of the Kafka topic {} was made anew or cut short",
                        name_.partition, name_.topic));
      } else {
        throw std::runtime_error(fmt::format("cannot read the Kafka topic {}: {}", name_.topic,
                                             rd_kafka_message_errstr(message.get())));
      }
    }
    return is_at_end_;
  }

 private:
  TopicPartition name_;
  Client client_;
  OwnedTopic topic_;
  bool is_at_end_ = false;
};

LogReader::LogReader(const Settings& settings, const TopicPartition& partition,
                     std::int64_t from_offset, Log log)
    : impl_(std::make_unique<Impl>(settings, partition, from_offset, std::move(log))) {}

LogReader::~LogReader() = default;

bool LogReader::read(Duration timeout, const std::function<void(const Record&)>& handle) {
  return impl_->read(timeout, handle);
}

}  // namespace fleetpulse::kafka
