#include "connectors/kafka/consumer.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "base/threads/mutex.h"
#include "connectors/kafka/internal/client.h"
#include "connectors/kafka/internal/metadata_poller.h"
#include "connectors/kafka/internal/partition_reader.h"

namespace fleetpulse::kafka {
namespace {

// A poll returns at least this often, since only the next poll starts new partitions.
constexpr Duration kLongestWait{250};
// Messages that are large, or slow to handle, would otherwise keep the caller from its other work
// for minutes.
constexpr std::size_t kBytesPerPoll = 4 << 20;
constexpr Duration kLongestPoll = 2 * kLongestWait;

// A short queue of fetched messages stays in cache, and takes little memory.
constexpr std::size_t kQueuedMessages = 50'000;
constexpr std::size_t kQueuedKibibytes = 32'768;
constexpr int kFirstVersionWithQueueBackoff = 0x020200ff;

ClientOptions consumer_options() {
  ClientOptions options{
      .type = RD_KAFKA_CONSUMER,
      .defaults =
          {
              {"group.id", "fleetpulse"},
              {"queued.min.messages", std::to_string(kQueuedMessages)},
              {"queued.max.messages.kbytes", std::to_string(kQueuedKibibytes)},
              // Metadata requests wait behind fetches on the same connection.
              {"fetch.max.bytes", "1048576"},
              {"fetch.wait.max.ms", "100"},
              // No group is joined. These bound how long an unanswered commit delays shutdown.
              {"session.timeout.ms", "2000"},
              {"socket.timeout.ms", "10000"},
          },
      .fixed = manual_offset_properties("read_committed"),
  };
  if (rd_kafka_version() >= kFirstVersionWithQueueBackoff) {
    options.defaults["fetch.queue.backoff.ms"] = "20";
  }
  return options;
}

void add_to_status(ConsumerStatus& status, const std::string& topic,
                   const std::optional<OffsetRange>& range, const Progress& progress) {
  const auto [begin, polled_end] = range.value_or(OffsetRange{});
  const std::int64_t end = std::max(polled_end, progress.fetched_end);
  const std::int64_t lag = std::max<std::int64_t>(end - std::max(begin, progress.cursor), 0);
  status.lag_messages[topic] += lag;
  status.caught_up = status.caught_up && progress.has_reached_end;
  if (lag > 0 || !progress.has_reached_end) {
    status.lagging_at = std::min(status.lagging_at.value_or(kDistantFuture), progress.event_time);
  }
  if (status.problem.empty()) {
    status.problem = progress.problem;
  }
}

}  // namespace

// Partitions are started one by one rather than through `rd_kafka_assign`, which would hold new
// ones back for as long as a commit is unanswered.
class Consumer::Impl {
 public:
  Impl(const Settings& settings, LogPositions stored, Log log)
      : only_partition_(settings.only_partition),
        positions_(std::move(stored)),
        losses_(settings, log),
        client_(settings, consumer_options(), std::move(log)),
        queue_{.handle = OwnedQueue(rd_kafka_queue_new(client_.handle())),
               .emptied_at = std::chrono::steady_clock::now()},
        topics_(open_topics(settings)),
        poller_(client_) {}

  std::size_t poll(Duration timeout, std::size_t max_records, const RecordHandler& handle) {
    apply_metadata();
    std::size_t handled = 0;
    std::size_t bytes = 0;
    const auto due = std::chrono::steady_clock::now() + kLongestPoll;
    try {
      for (auto wait = std::clamp(timeout, Duration::zero(), kLongestWait);
           handled < max_records && bytes < kBytesPerPoll; wait = Duration::zero()) {
        OwnedMessage message(
            rd_kafka_consume_queue(queue_.handle.get(), static_cast<int>(wait.count())));
        if (!message) {
          queue_.emptied_at = std::chrono::steady_clock::now();
          break;
        }
        if (PartitionReader* reader = touch(*message)) {
          bytes += message->len;
          handled += reader->take(std::move(message), handle) ? 1 : 0;
        }
        if (std::chrono::steady_clock::now() >= due) {
          break;
        }
      }
    } catch (...) {
      publish_progress();
      throw;
    }
    publish_progress();
    keep_fetching(handled, bytes);
    return handled;
  }

  std::vector<Loss> take_losses() { return losses_.take(); }
  const LogPositions& positions() const { return positions_; }

  void commit_for_lag_monitors() {
    const auto metadata = poller_.latest();
    const OwnedPartitionList offsets = offsets_read(*metadata);
    if (offsets->cnt == 0 || !metadata->connected || is_committing_.exchange(true)) {
      return;
    }
    const OwnedQueue callbacks(rd_kafka_queue_get_main(client_.handle()));
    const auto error =
        rd_kafka_commit_queue(client_.handle(), offsets.get(), callbacks.get(), on_commit, this);
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
      finish_commit(error);
    }
  }

  ConsumerStatus status() const {
    const auto metadata = poller_.latest();
    ConsumerStatus status{.connected = metadata->connected, .problem = metadata->problem};
    if (!metadata->answered) {
      status.lagging_at = kDistantPast;
      return status;
    }
    for (const auto& topic : topics_) {
      status.lag_messages[topic.name] = 0;
    }
    status.caught_up = true;

    const Lock lock(mutex_);
    for (const auto& [name, range] : metadata->partitions) {
      if (!is_wanted(name)) {
        continue;
      }
      const auto started = progress_.find(name);
      add_to_status(status, name.topic, range,
                    started == progress_.end() ? Progress{} : started->second);
    }
    status.messages_lost = messages_lost_;
    for (const auto& [name, progress] : progress_) {
      status.partitions_rewound += progress.rewinds;
    }
    status.caught_up &= status.problem.empty() && !status.is_far_behind();
    return status;
  }

 private:
  struct Partition {
    std::unique_ptr<PartitionReader> reader;
    Progress* published = nullptr;  // Points into progress_, so it needs mutex_.
    bool is_touched = false;
  };

  struct Topic {
    std::string name;
    OwnedTopic handle;
    std::vector<Partition> partitions;  // By number, starting at first_partition().
  };

  std::int32_t first_partition() const { return only_partition_.value_or(0); }
  bool is_wanted(const TopicPartition& name) const {
    return only_partition_.value_or(name.partition) == name.partition;
  }

  std::vector<Topic> open_topics(const Settings& settings) const {
    std::vector<Topic> topics;
    for (const auto& name : topic_names(settings)) {
      topics.push_back({.name = name, .handle = client_.open_topic(name)});
    }
    return topics;
  }

  OwnedPartitionList offsets_read(const Metadata& metadata) const {
    OwnedPartitionList offsets = new_partition_list();
    const Lock lock(mutex_);
    for (const auto& [name, progress] : progress_) {
      if (positions_.contains(name) && metadata.partitions.contains(name)) {
        add_entry(*offsets, name).offset = progress.cursor;
      }
    }
    return offsets;
  }

  // Once its queue is full, an older librdkafka sleeps for a second unless a request wakes it.
  void keep_fetching(std::size_t messages, std::size_t bytes) {
    messages_since_waking_ += messages;
    bytes_since_waking_ += bytes;
    if (messages_since_waking_ >= kQueuedMessages / 2 ||
        bytes_since_waking_ >= kQueuedKibibytes * 1024 / 2) {
      messages_since_waking_ = bytes_since_waking_ = 0;
      poller_.poll_now();
    }
  }

  void apply_metadata() {
    const auto metadata = poller_.latest();
    if (metadata == applied_) {
      return;
    }
    const auto check = applied_->outages == metadata->outages ? &PartitionReader::check_log_if_idle
                                                              : &PartitionReader::check_log;
    for (auto& topic : topics_) {
      std::ranges::for_each(topic.partitions, check, &Partition::reader);
      start_new_partitions(topic, *metadata);
    }
    applied_ = metadata;
  }

  void start_new_partitions(Topic& topic, const Metadata& metadata) {
    for (TopicPartition name{
             topic.name, first_partition() + static_cast<std::int32_t>(topic.partitions.size())};
         metadata.partitions.contains(name) && is_wanted(name); ++name.partition) {
      auto reader = std::make_unique<PartitionReader>(client_, topic.handle.get(), queue_, name,
                                                      positions_, losses_);
      const Lock lock(mutex_);
      Progress& published = progress_[name] = reader->update_progress();
      topic.partitions.push_back({.reader = std::move(reader), .published = &published});
    }
  }

  // Finds the message's reader, and marks its progress for publishing.
  PartitionReader* touch(const rd_kafka_message_t& message) {
    const auto topic = std::ranges::find(topics_, message.rkt,
                                         [](const Topic& each) { return each.handle.get(); });
    const auto number = static_cast<std::size_t>(message.partition - first_partition());
    if (topic == topics_.end() || number >= topic->partitions.size()) {
      return nullptr;  // An error of no particular partition, which the metadata poller reports.
    }
    Partition& partition = topic->partitions[number];
    if (!std::exchange(partition.is_touched, true)) {
      touched_.push_back(&partition);
    }
    return partition.reader.get();
  }

  void publish_progress() {
    const Lock lock(mutex_);
    for (Partition* partition : touched_) {
      *partition->published = partition->reader->update_progress();
      partition->is_touched = false;
    }
    touched_.clear();
    messages_lost_ = losses_.messages();
  }

  static void on_commit(rd_kafka_t* /*handle*/, rd_kafka_resp_err_t error,
                        rd_kafka_topic_partition_list_t* /*offsets*/, void* self) {
    static_cast<Impl*>(self)->finish_commit(error);
  }

  void finish_commit(rd_kafka_resp_err_t error) {
    const bool failed = error != RD_KAFKA_RESP_ERR_NO_ERROR;
    if (failed && !last_commit_failed_) {
      client_.log(LogLevel::kInfo,
                  fmt::format("cannot commit offsets to Kafka, which only affects lag monitors: {}",
                              rd_kafka_err2str(error)));
    }
    last_commit_failed_ = failed;
    is_committing_ = false;
  }

  const std::optional<std::int32_t> only_partition_;
  LogPositions positions_;
  Losses losses_;
  std::atomic<bool> is_committing_ = false;
  bool last_commit_failed_ = false;  // Used only by whoever set is_committing_.

  mutable Mutex mutex_;
  std::map<TopicPartition, Progress> progress_ GUARDED_BY(mutex_);
  std::int64_t messages_lost_ GUARDED_BY(mutex_) = 0;

  Client client_;
  FetchQueue queue_;
  std::vector<Topic> topics_;
  std::vector<Partition*> touched_;
  std::size_t messages_since_waking_ = 0;
  std::size_t bytes_since_waking_ = 0;
  std::shared_ptr<const Metadata> applied_ = std::make_shared<Metadata>();
  MetadataPoller poller_;
};

std::int64_t ConsumerStatus::total_lag_messages() const {
  std::int64_t total = 0;
  for (const auto& [topic, messages] : lag_messages) {
    total += messages;
  }
  return total;
}

Consumer::Consumer(const Settings& settings, LogPositions stored, Log log)
    : impl_(std::make_unique<Impl>(settings, std::move(stored), std::move(log))) {}

Consumer::~Consumer() = default;

std::size_t Consumer::poll(Duration timeout, std::size_t max_records, const RecordHandler& handle) {
  return impl_->poll(timeout, max_records, handle);
}

std::vector<Loss> Consumer::take_losses() {
  return impl_->take_losses();
}

const LogPositions& Consumer::positions() const {
  return impl_->positions();
}

void Consumer::commit_for_lag_monitors() {
  impl_->commit_for_lag_monitors();
}

ConsumerStatus Consumer::status() const {
  return impl_->status();
}

}  // namespace fleetpulse::kafka
