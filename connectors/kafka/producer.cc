#include "connectors/kafka/producer.h"

#include <fmt/core.h>

#include <array>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>

#include "connectors/kafka/internal/client.h"

namespace fleetpulse::kafka {
namespace {

constexpr Duration kIdleWait{100};
constexpr std::size_t kFramingBytes = 256;

ClientOptions producer_options(std::function<void(const rd_kafka_message_t&)> on_delivery) {
  return {
      .type = RD_KAFKA_PRODUCER,
      .defaults =
          {
              {"compression.codec", "lz4"},
              {"enable.idempotence", "true"},
              {"message.timeout.ms", "10000"},
              // The Java client's, so that a key has one partition whoever sends it.
              {"partitioner", "murmur2_random"},
              // Small enough for a slow link to drain before its messages time out.
              {"queue.buffering.max.kbytes", "16384"},
              // Sooner than the timeout, so that a missing topic is named as the cause.
              {"topic.metadata.propagation.max.ms", "5000"},
          },
      .fixed = {{"acks", "all"}, {"delivery.report.only.error", "false"}},
      .on_delivery = std::move(on_delivery),
  };
}

EnumMap<Feed, std::string> topics_by_feed(const Settings& settings) {
  EnumMap<Feed, std::string> topics;
  topics[Feed::kJobs] = settings.jobs_topic;
  topics[Feed::kFaults] = settings.faults_topic;
  topics[Feed::kPower] = settings.power_topic;
  topics[Feed::kInference] = settings.jobs_topic;
  return topics;
}

std::size_t configured_message_bytes(const Client& client) {
  std::array<char, 32> text{};
  std::size_t size = text.size();
  rd_kafka_conf_get(rd_kafka_conf(client.handle()), "message.max.bytes", text.data(), &size);
  return std::stoul(text.data());
}

struct Batch {
  std::vector<Message> messages;
  BatchDone done;
  std::size_t queued = 0;
  std::size_t unacknowledged = 0;
  std::optional<std::string> failure;

  bool has_more_to_queue() const { return !failure && queued < messages.size(); }
};

}  // namespace

// One thread queues the batches and takes every delivery report, so a batch needs no lock.
class Producer::Impl {
 public:
  Impl(const Settings& settings, Log log)
      : topics_(topics_by_feed(settings)),
        client_(settings, producer_options([this](const auto& report) { on_delivery(report); }),
                std::move(log)),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  std::size_t max_message_bytes() const { return max_message_bytes_; }

  void send(Feed feed, std::string_view key, std::string_view payload) {
    {
      const std::scoped_lock lock(mutex_);
      if (send_failure_) {
        throw std::runtime_error(*send_failure_);
      }
      ++unacknowledged_sends_;
    }
    const auto error = produce(feed, key, payload, RD_KAFKA_MSG_F_BLOCK, nullptr);
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
      finish_send(std::nullopt);
      throw std::runtime_error(describe(error, topics_[feed], payload.size()));
    }
  }

  void flush(Duration timeout) {
    std::unique_lock lock(mutex_);
    sends_finished_.wait_for(lock, timeout, [this] { return unacknowledged_sends_ == 0; });
    if (const auto failure = std::exchange(send_failure_, std::nullopt)) {
      throw std::runtime_error(*failure);
    }
    if (unacknowledged_sends_ > 0) {
      throw std::runtime_error(fmt::format("{} ({} messages unacknowledged after {} s)",
                                           client_.describe_outage(), unacknowledged_sends_,
                                           to_seconds(timeout)));
    }
  }

  void send_batch(Batch batch) {
    {
      const std::scoped_lock lock(mutex_);
      submitted_.push_back(std::move(batch));
    }
    client_.wake();
  }

 private:
  rd_kafka_resp_err_t produce(Feed feed, std::string_view key, std::string_view payload, int flags,
                              Batch* batch) {
    // librdkafka copies the payload, and does not write to it.
    return rd_kafka_producev(client_.handle(), RD_KAFKA_V_TOPIC(topics_[feed].c_str()),
                             RD_KAFKA_V_MSGFLAGS(flags | RD_KAFKA_MSG_F_COPY),
                             RD_KAFKA_V_KEY(key.empty() ? nullptr : key.data(), key.size()),
                             RD_KAFKA_V_VALUE(const_cast<char*>(payload.data()), payload.size()),
                             RD_KAFKA_V_OPAQUE(batch), RD_KAFKA_V_END);
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback wake_to_stop(stop, [this] { client_.wake(); });
    while (!stop.stop_requested()) {
      admit_batches();
      queue_batches();
      complete_batches();
      client_.serve_callbacks(kIdleWait);
      if (std::exchange(has_delivered_, false)) {
        client_.forget_connection_error();
      }
      complete_batches();
    }
    // No report is served after this, so none can name a batch that is gone.
    admit_batches();
    for (auto& batch : batches_) {
      batch.done("the Kafka producer was shut down before it could deliver");
    }
  }

  void admit_batches() {
    const std::scoped_lock lock(mutex_);
    batches_.splice(batches_.end(), submitted_);
  }

  // Oldest first, until the queue is full.
  void queue_batches() {
    for (auto& batch : batches_) {
      while (batch.has_more_to_queue()) {
        const auto& [feed, key, payload] = batch.messages[batch.queued];
        const auto error = produce(feed, key, payload, 0, &batch);
        if (error == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
          return;
        }
        if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
          ++batch.queued;
          ++batch.unacknowledged;
        } else {
          batch.failure = describe(error, topics_[feed], payload.size());
        }
      }
    }
  }

  void complete_batches() {
    // Those still waiting for room would otherwise each take a timeout of their own.
    if (const auto outage = std::exchange(outage_, std::nullopt)) {
      for (auto& batch : batches_) {
        if (batch.has_more_to_queue()) {
          batch.failure = outage;
        }
      }
    }
    batches_.remove_if([](Batch& batch) {
      const bool is_complete = !batch.has_more_to_queue() && batch.unacknowledged == 0;
      if (is_complete) {
        batch.done(std::move(batch.failure));
      }
      return is_complete;
    });
  }

  void on_delivery(const rd_kafka_message_t& report) {
    std::optional<std::string> failure;
    if (report.err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      has_delivered_ = true;
    } else {
      failure = describe(report.err, rd_kafka_topic_name(report.rkt), report.len);
    }
    if (report.err == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT) {
      outage_ = failure;
    }
    auto* batch = static_cast<Batch*>(report._private);
    if (batch == nullptr) {
      finish_send(std::move(failure));
      return;
    }
    --batch->unacknowledged;
    if (!batch->failure) {
      batch->failure = std::move(failure);
    }
  }

  void finish_send(std::optional<std::string> failure) {
    const std::scoped_lock lock(mutex_);
    if (!send_failure_) {
      send_failure_ = std::move(failure);
    }
    if (--unacknowledged_sends_ == 0) {
      sends_finished_.notify_all();
    }
  }

  std::string describe(rd_kafka_resp_err_t error, std::string_view topic,
                       std::size_t size_bytes) const {
    if (error == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT) {
      return client_.describe_outage();
    }
    if (error == RD_KAFKA_RESP_ERR__FATAL) {
      error = rd_kafka_fatal_error(client_.handle(), nullptr, 0);
    }
    return fmt::format("cannot send a message of {} bytes to the Kafka topic {}: {}", size_bytes,
                       topic, rd_kafka_err2str(error));
  }

  std::mutex mutex_;
  std::condition_variable sends_finished_;
  std::int64_t unacknowledged_sends_ = 0;    // Guarded by mutex_.
  std::optional<std::string> send_failure_;  // Guarded by mutex_.
  std::list<Batch> submitted_;               // Guarded by mutex_.

  // These belong to thread_.
  std::list<Batch> batches_;
  std::optional<std::string> outage_;
  bool has_delivered_ = false;

  // Names, not handles: opening a topic creates it on brokers that allow that.
  const EnumMap<Feed, std::string> topics_;
  Client client_;
  const std::size_t max_message_bytes_ = configured_message_bytes(client_) - kFramingBytes;
  std::jthread thread_;
};

Producer::Producer(const Settings& settings, Log log)
    : impl_(std::make_unique<Impl>(settings, std::move(log))) {}

Producer::~Producer() = default;

std::size_t Producer::max_message_bytes() const {
  return impl_->max_message_bytes();
}

void Producer::send(Feed feed, std::string_view key, std::string_view payload) {
  impl_->send(feed, key, payload);
}

void Producer::flush(Duration timeout) {
  impl_->flush(timeout);
}

void Producer::send_batch(std::vector<Message> messages, BatchDone done) {
  impl_->send_batch({.messages = std::move(messages), .done = std::move(done)});
}

}  // namespace fleetpulse::kafka
