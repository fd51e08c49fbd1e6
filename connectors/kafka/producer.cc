#include "connectors/kafka/producer.h"

#include <fmt/core.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <stdexcept>
#include <thread>
#include <utility>

#include "base/threads/mutex.h"
#include "connectors/kafka/internal/client.h"

namespace fleetpulse::kafka {
namespace {

constexpr Duration kIdleWait{100};
constexpr std::size_t kFramingBytes = 256;
/// A replacement client is on trial until it delivers a message, or lasts this long. Messages that
/// fail during the trial are reported, and not sent again.
constexpr Duration kTrialPeriod{5000};

ClientOptions producer_options(std::function<void(const rd_kafka_message_t&)> on_delivery) {
  return {
      .type = RD_KAFKA_PRODUCER,
      .defaults =
          {
              {"compression.codec", "lz4"},
              {"enable.idempotence", "true"},
              {"message.timeout.ms", "10000"},
              // The Java client's partitioner, so that a key has one partition whoever sends it.
              {"partitioner", "murmur2_random"},
              // Small enough for a slow link to drain before its messages time out.
              {"queue.buffering.max.kbytes", "16384"},
              // Less than message.timeout.ms, so that a missing topic is named as the cause.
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
  topics[Feed::kGpuSamples] = settings.power_topic;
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

/// A message that a failed client gave back, for the next one to send.
struct UnsentMessage {
  std::string topic;
  std::string key;
  std::string payload;
  Batch* batch = nullptr;
};

}  // namespace

// One thread queues the batches and takes every delivery report, so a batch needs no lock.
class Producer::Impl {
 public:
  Impl(Settings settings, Log log)
      : settings_(std::move(settings)),
        log_(std::move(log)),
        topics_(topics_by_feed(settings_)),
        client_(make_client()),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  std::size_t max_message_bytes() const { return max_message_bytes_; }

  std::optional<std::string> problem() const {
    const Lock lock(mutex_);
    return problem_;
  }

  void send(Feed feed, std::string_view key, std::string_view payload) {
    const Lock lock(mutex_);
    for (;; progress_.wait_for(mutex_, kIdleWait)) {
      if (send_failure_) {
        throw std::runtime_error(*send_failure_);
      }
      const auto error = produce(topics_[feed], key, payload, nullptr);
      if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
        ++unacknowledged_sends_;
        return;
      }
      if (!should_retry(error)) {
        throw std::runtime_error(describe(error, topics_[feed], payload.size()));
      }
    }
  }

  void flush(Duration timeout) {
    const Lock lock(mutex_);
    progress_.wait_for(mutex_, timeout,
                       [this]() REQUIRES(mutex_) { return unacknowledged_sends_ == 0; });
    if (const auto failure = std::exchange(send_failure_, std::nullopt)) {
      throw std::runtime_error(*failure);
    }
    if (unacknowledged_sends_ > 0) {
      throw std::runtime_error(fmt::format("{} ({} messages unacknowledged after {} s)",
                                           client_->describe_outage(), unacknowledged_sends_,
                                           to_seconds(timeout)));
    }
  }

  void send_batch(Batch batch) {
    const Lock lock(mutex_);
    submitted_.push_back(std::move(batch));
    client_->wake();
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::unique_ptr<Client> make_client() {
    return std::make_unique<Client>(
        settings_, producer_options([this](const auto& report) { on_delivery(report); }), log_);
  }

  rd_kafka_resp_err_t produce(const std::string& topic, std::string_view key,
                              std::string_view payload, Batch* batch) {
    // librdkafka copies the payload, and does not write to it.
    return rd_kafka_producev(client_->handle(), RD_KAFKA_V_TOPIC(topic.c_str()),
                             RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
                             RD_KAFKA_V_KEY(key.empty() ? nullptr : key.data(), key.size()),
                             RD_KAFKA_V_VALUE(const_cast<char*>(payload.data()), payload.size()),
                             RD_KAFKA_V_OPAQUE(batch), RD_KAFKA_V_END);
  }

  bool should_retry(rd_kafka_resp_err_t error) const {
    return error == RD_KAFKA_RESP_ERR__QUEUE_FULL ||
           (error == RD_KAFKA_RESP_ERR__FATAL && !trial_ends_);
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback wake_to_stop(stop, [this] {
      const Lock lock(mutex_);
      client_->wake();
    });
    while (!stop.stop_requested()) {
      admit_batches();
      queue_batches();
      complete_batches();
      client_->serve_callbacks(kIdleWait);
      const bool has_delivered = std::exchange(has_delivered_, false);
      if (has_delivered) {
        client_->forget_connection_error();
      }
      if (const std::optional<std::string> cause = client_->fatal_error()) {
        replace_client(*cause);
      } else if (trial_ends_ && (has_delivered || Clock::now() >= *trial_ends_)) {
        client_->log(LogLevel::kInfo, "the Kafka producer has recovered");
        const Lock lock(mutex_);
        trial_ends_.reset();
        problem_.reset();
      }
      complete_batches();
      progress_.notify_all();
    }
    // No delivery report is served from here on, so none can point to a destroyed batch.
    admit_batches();
    for (auto& batch : batches_) {
      batch.done("the Kafka producer was shut down before it could deliver");
    }
  }

  void replace_client(const std::string& cause) {
    {
      // A failed client takes no messages, so none is added once `send` has let go of the lock.
      const Lock lock(mutex_);
      problem_ = "cannot send to Kafka until its producer is replaced: " + cause;
    }
    rd_kafka_purge(client_->handle(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    const bool is_drained =
        rd_kafka_flush(client_->handle(), static_cast<int>(kIdleWait.count())) == 0;
    if (!is_drained || (trial_ends_ && Clock::now() < *trial_ends_)) {
      return;
    }
    std::unique_ptr<Client> spare;
    try {
      spare = make_client();
    } catch (const std::runtime_error& error) {
      client_->log(LogLevel::kError, error.what());  // The failed client stays for now.
    }
    for (auto& [batch, failure] : switch_client(spare)) {
      finish(batch, std::move(failure));
    }
  }

  /// Swaps `spare`, unless it is null, with the failed client, and queues the unsent messages. It
  /// holds the lock so that they go before any new message, and find room. Returns those refused.
  std::vector<std::pair<Batch*, std::string>> switch_client(std::unique_ptr<Client>& spare) {
    const Lock lock(mutex_);
    if (spare) {
      client_.swap(spare);
    }
    trial_ends_ = Clock::now() + kTrialPeriod;
    has_delivered_ = false;
    std::vector<std::pair<Batch*, std::string>> refused;
    for (const auto& [topic, key, payload, batch] : std::exchange(unsent_, {})) {
      if (const auto error = produce(topic, key, payload, batch); error != 0) {
        refused.emplace_back(batch, describe(error, topic, payload.size()));
      }
    }
    return refused;
  }

  void admit_batches() {
    const Lock lock(mutex_);
    batches_.splice(batches_.end(), submitted_);
  }

  // Queues the batches' messages, oldest first, until librdkafka's queue is full.
  void queue_batches() {
    for (auto& batch : batches_) {
      while (batch.has_more_to_queue()) {
        const auto& [feed, key, payload] = batch.messages[batch.queued];
        const auto error = produce(topics_[feed], key, payload, &batch);
        if (should_retry(error)) {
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
    // An outage fails every batch that waits for room, or each would wait out a timeout in turn.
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
    auto* batch = static_cast<Batch*>(report._private);
    std::optional<std::string> failure;
    if (report.err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      has_delivered_ = true;
    } else if (!trial_ends_ && client_->fatal_error()) {
      const Record record = record_of(report, rd_kafka_topic_name(report.rkt));
      unsent_.push_back(
          {std::string{record.topic}, std::string{record.key}, std::string{record.payload}, batch});
      return;
    } else {
      failure = describe(report.err, rd_kafka_topic_name(report.rkt), report.len);
    }
    if (report.err == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT) {
      outage_ = failure;
    }
    finish(batch, std::move(failure));
  }

  /// `batch` is null for a message from `send`.
  void finish(Batch* batch, std::optional<std::string> failure) {
    if (batch != nullptr) {
      --batch->unacknowledged;
      if (!batch->failure) {
        batch->failure = std::move(failure);
      }
      return;
    }
    const Lock lock(mutex_);
    --unacknowledged_sends_;
    if (!send_failure_) {
      send_failure_ = std::move(failure);
    }
  }

  std::string describe(rd_kafka_resp_err_t error, std::string_view topic,
                       std::size_t size_bytes) const {
    if (error == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT) {
      return client_->describe_outage();
    }
    return fmt::format("cannot send a message of {} bytes to the Kafka topic {}: {}", size_bytes,
                       topic, client_->fatal_error().value_or(rd_kafka_err2str(error)));
  }

  const Settings settings_;
  const Log log_;
  // Topic names, not handles, since opening a topic creates it on brokers that allow that.
  const EnumMap<Feed, std::string> topics_;

  mutable Mutex mutex_;
  std::condition_variable_any progress_;
  std::int64_t unacknowledged_sends_ GUARDED_BY(mutex_) = 0;
  std::optional<std::string> send_failure_ GUARDED_BY(mutex_);
  std::list<Batch> submitted_ GUARDED_BY(mutex_);
  std::optional<std::string> problem_ GUARDED_BY(mutex_);

  // Only thread_ uses these.
  std::list<Batch> batches_;
  std::vector<UnsentMessage> unsent_;
  std::optional<std::string> outage_;
  bool has_delivered_ = false;

  // Only thread_ writes these two, under mutex_. It reads them without the lock, which GUARDED_BY
  // cannot express; other threads must hold it.
  std::optional<Clock::time_point> trial_ends_;
  std::unique_ptr<Client> client_;

  const std::size_t max_message_bytes_ = configured_message_bytes(*client_) - kFramingBytes;
  std::jthread thread_;
};

Producer::Producer(const Settings& settings, Log log)
    : impl_(std::make_unique<Impl>(settings, std::move(log))) {}

Producer::~Producer() = default;

std::size_t Producer::max_message_bytes() const {
  return impl_->max_message_bytes();
}

std::optional<std::string> Producer::problem() const {
  return impl_->problem();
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
