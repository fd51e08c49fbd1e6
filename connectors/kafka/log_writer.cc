#include "connectors/kafka/log_writer.h"

#include <fmt/core.h>

#include <map>
#include <stdexcept>
#include <utility>

#include "connectors/kafka/internal/client.h"

namespace fleetpulse::kafka {
namespace {

/// How long a blocking librdkafka call may wait before the stop token is checked.
constexpr int kStopCheckIntervalMs = 5000;
constexpr Duration kFullQueueWait{20};

ClientOptions writer_options(const std::string& transactional_id,
                             std::function<void(const rd_kafka_message_t&)> on_delivery) {
  ClientOptions options{.defaults = {{"compression.codec", "lz4"},
                                     {"queue.buffering.max.kbytes", "32768"},
                                     {"retry.backoff.ms", "50"}},
                        .fixed = {{"acks", "all"},
                                  {"allow.auto.create.topics", "false"},
                                  {"delivery.report.only.error", "false"},
                                  {"enable.idempotence", "true"}},
                        .on_delivery = std::move(on_delivery)};
  if (transactional_id.empty()) {
    options.fixed["message.timeout.ms"] = "0";
  } else {
    options.fixed["transactional.id"] = transactional_id;
  }
  return options;
}

}  // namespace

class LogWriter::Impl {
 public:
  Impl(const Settings& settings, const std::string& transactional_id, std::stop_token stop, Log log)
      : stop_(std::move(stop)),
        is_transactional_(!transactional_id.empty()),
        client_(settings,
                writer_options(transactional_id, std::bind_front(&Impl::on_delivery, this)),
                std::move(log)) {
    if (is_transactional_) {
      call(rd_kafka_init_transactions);
    }
  }

  void write(const TopicPartition& to, std::string_view key,
             std::optional<std::string_view> value) {
    rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR__QUEUE_FULL;
    while ((error = produce(to, key, value)) == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
      give_up_if_failed_or_stopping();
      client_.serve_callbacks(kFullQueueWait);
    }
    // A transaction that has failed refuses more records, and says why when it is committed.
    const bool is_reported_at_commit = is_transactional_ && error == RD_KAFKA_RESP_ERR__STATE;
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR && !is_reported_at_commit) {
      throw std::runtime_error(cannot_write(to.topic, error));
    }
  }

  void flush() {
    while (rd_kafka_flush(client_.handle(), kStopCheckIntervalMs) != RD_KAFKA_RESP_ERR_NO_ERROR) {
      give_up_if_failed_or_stopping();
    }
    if (failure_) {
      throw std::runtime_error(*failure_);
    }
  }

  void transact(const std::function<void()>& write_all) {
    constexpr int kTries = 3;
    for (int tries = 1;; ++tries) {
      call([](rd_kafka_t* handle, int) { return rd_kafka_begin_transaction(handle); });
      write_all();
      const std::optional<std::string> cause = call(rd_kafka_commit_transaction);
      if (!cause) {
        return;
      }
      call(rd_kafka_abort_transaction);
      if (tries == kTries || stop_.stop_requested()) {
        throw std::runtime_error("a Kafka transaction was aborted: " + *cause);
      }
    }
  }

  std::int64_t next_offset(const TopicPartition& partition) const {
    return next_offsets_.at(partition);
  }

 private:
  rd_kafka_resp_err_t produce(const TopicPartition& to, std::string_view key,
                              std::optional<std::string_view> value) const {
    // librdkafka copies the value, and does not write to it.
    char* const bytes = value ? const_cast<char*>(value->data()) : nullptr;
    const std::size_t size = value ? value->size() : 0;
    return rd_kafka_producev(
        client_.handle(), RD_KAFKA_V_TOPIC(to.topic.c_str()), RD_KAFKA_V_PARTITION(to.partition),
        RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_KEY(key.data(), key.size()),
        RD_KAFKA_V_VALUE(bytes, size), RD_KAFKA_V_END);
  }

  /// Repeats a step of a transaction until it has an outcome. Returns why the transaction must be
  /// aborted, if it must.
  std::optional<std::string> call(rd_kafka_error_t* (*step)(rd_kafka_t*, int)) {
    for (;;) {
      const OwnedError error(step(client_.handle(), kStopCheckIntervalMs));
      if (!error) {
        return std::nullopt;
      }
      std::string cause = rd_kafka_error_string(error.get());
      if (rd_kafka_error_txn_requires_abort(error.get()) != 0) {
        return cause;
      }
      if (rd_kafka_error_is_retriable(error.get()) == 0) {
        throw std::runtime_error("a Kafka transaction failed: " + cause);
      }
      give_up_if_failed_or_stopping();
    }
  }

  void give_up_if_failed_or_stopping() const {
    if (const std::optional<std::string> cause = client_.fatal_error()) {
      throw std::runtime_error("the Kafka producer has failed: " + *cause);
    }
    if (stop_.stop_requested()) {
      throw std::runtime_error(client_.describe_outage());
    }
  }

  static std::string cannot_write(std::string_view topic, rd_kafka_resp_err_t error) {
    return fmt::format("cannot write to the Kafka topic {}: {}", topic, rd_kafka_err2str(error));
  }

  void on_delivery(const rd_kafka_message_t& report) {
    const char* const topic = rd_kafka_topic_name(report.rkt);
    if (report.err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      failure_ = cannot_write(topic, report.err);
    } else if (report.offset >= 0) {
      next_offsets_[{topic, report.partition}] = report.offset + 1;
    }
  }

  std::stop_token stop_;
  bool is_transactional_;
  std::optional<std::string> failure_;
  std::map<TopicPartition, std::int64_t> next_offsets_;
  Client client_;
};

LogWriter::LogWriter(const Settings& settings, const std::string& transactional_id,
                     std::stop_token stop, Log log)
    : impl_(std::make_unique<Impl>(settings, transactional_id, std::move(stop), std::move(log))) {}

LogWriter::~LogWriter() = default;

void LogWriter::write(const TopicPartition& to, std::string_view key,
                      std::optional<std::string_view> value) {
  impl_->write(to, key, value);
}

void LogWriter::flush() {
  impl_->flush();
}

void LogWriter::transact(const std::function<void()>& write_all) {
  impl_->transact(write_all);
}

std::int64_t LogWriter::next_offset(const TopicPartition& partition) const {
  return impl_->next_offset(partition);
}

}  // namespace fleetpulse::kafka
