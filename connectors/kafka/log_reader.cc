#include "connectors/kafka/log_reader.h"

#include <fmt/core.h>

#include <utility>

#include "connectors/kafka/internal/client.h"
#include "connectors/kafka/internal/losses.h"

namespace fleetpulse::kafka {
namespace {

constexpr int kRecordsPerRead = 5000;

ClientOptions reader_options() {
  return {.type = RD_KAFKA_CONSUMER,
          .defaults = {{"fetch.wait.max.ms", "100"},
                       {"fetch.error.backoff.ms", "100"},
                       {"queued.min.messages", "600000"},
                       {"queued.max.messages.kbytes", "131072"}},
          .fixed = manual_offset_properties("read_committed")};
}

}  // namespace

class LogReader::Impl {
 public:
  Impl(const Settings& settings, TopicPartition partition, std::int64_t from_offset, Log log,
       OnCorruption on_corruption)
      : name_(std::move(partition)),
        on_corruption_(on_corruption),
        losses_(settings, log),
        client_(settings, reader_options(), std::move(log)),
        topic_(client_.open_topic(name_.topic)) {
    fetch_from(from_offset);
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
        unread_ = message->offset + 1;
        handle(record_of(*message, name_.topic));
      } else if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        is_at_end_ = true;
      } else if (message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET && resets_to_ignore_ > 0) {
        --resets_to_ignore_;
        rd_kafka_consume_stop(topic_.get(), name_.partition);
        fetch_from(unread_);
      } else if (message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
        throw OffsetIsGone(describe_partition(name_) + " was made anew or cut short");
      } else if (is_corruption(*message) && on_corruption_ == OnCorruption::kPassOver) {
        rd_kafka_consume_stop(topic_.get(), name_.partition);
        resets_to_ignore_ = kMaxFalseResets;
        fetch_from(losses_.pass_corrupt_batch(*message, unread_));
      } else {
        fail(rd_kafka_message_errstr(message.get()));
      }
    }
    return is_at_end_;
  }

  std::vector<Loss> take_losses() { return losses_.take(); }

 private:
  void fetch_from(std::int64_t offset) {
    unread_ = offset;
    if (rd_kafka_consume_start(topic_.get(), name_.partition, offset) != 0) {
      fail(rd_kafka_err2str(rd_kafka_last_error()));
    }
  }

  [[noreturn]] void fail(const char* cause) const {
    throw std::runtime_error(fmt::format("cannot read {}: {}", describe_partition(name_), cause));
  }

  TopicPartition name_;
  OnCorruption on_corruption_;
  Losses losses_;
  std::int64_t unread_ = 0;
  int resets_to_ignore_ = 0;  // See kMaxFalseResets.
  Client client_;
  OwnedTopic topic_;
  bool is_at_end_ = false;
};

LogReader::LogReader(const Settings& settings, const TopicPartition& partition,
                     std::int64_t from_offset, Log log, OnCorruption on_corruption)
    : impl_(std::make_unique<Impl>(settings, partition, from_offset, std::move(log),
                                   on_corruption)) {}

LogReader::~LogReader() = default;

std::vector<Loss> LogReader::take_losses() {
  return impl_->take_losses();
}

bool LogReader::read(Duration timeout, const std::function<void(const Record&)>& handle) {
  return impl_->read(timeout, handle);
}

}  // namespace fleetpulse::kafka
