#include "connectors/kafka/groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "connectors/kafka/internal/client.h"
#include "connectors/kafka/internal/losses.h"

namespace fleetpulse::kafka {
namespace {

constexpr std::size_t kRecordsPerPoll = 5000;
constexpr std::size_t kBytesPerGroupPoll = 4 << 20;
constexpr int kRequestTimeoutMs = 5000;

using PartitionList = rd_kafka_topic_partition_list_t;

/// A client that is in a group from when it is made until it is destroyed.
class Subscriber {
 public:
  Subscriber(const Settings& settings, const std::string& group,
             const std::set<std::string>& topics, ClientOptions options, Log log)
      : client_(settings, in_group(std::move(options), group), std::move(log)) {
    rd_kafka_poll_set_consumer(handle());
    const OwnedPartitionList wanted = new_partition_list();
    for (const std::string& topic : topics) {
      add_entry(*wanted, {topic, RD_KAFKA_PARTITION_UA});
    }
    if (const auto error = rd_kafka_subscribe(handle(), wanted.get()); error != 0) {
      throw std::runtime_error(
          fmt::format("cannot join the Kafka group {}: {}", group, rd_kafka_err2str(error)));
    }
  }

  Subscriber(const Subscriber&) = delete;
  Subscriber& operator=(const Subscriber&) = delete;
  ~Subscriber() { rd_kafka_consumer_close(handle()); }

  rd_kafka_t* handle() const { return client_.handle(); }

  /// Returns a record, a corruption report, or null. Throws on a fatal error and logs any other.
  OwnedMessage next(Duration timeout) const {
    OwnedMessage message(rd_kafka_consumer_poll(handle(), static_cast<int>(timeout.count())));
    if (!message || message->err == RD_KAFKA_RESP_ERR_NO_ERROR || is_corruption(*message)) {
      return message;
    }
    const std::string cause =
        fmt::format("Kafka group: {}", rd_kafka_message_errstr(message.get()));
    if (message->err == RD_KAFKA_RESP_ERR__FATAL) {
      throw std::runtime_error(cause);
    }
    const bool is_missing_topic = message->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    client_.log(is_missing_topic ? LogLevel::kDebug : LogLevel::kWarning, cause);
    return nullptr;
  }

 private:
  static ClientOptions in_group(ClientOptions options, const std::string& group) {
    options.type = RD_KAFKA_CONSUMER;
    options.defaults.insert({{"session.timeout.ms", "10000"},
                             {"heartbeat.interval.ms", "1000"},
                             {"socket.timeout.ms", "10000"},
                             {"topic.metadata.refresh.interval.ms", "2000"}});
    options.fixed.insert({{"group.id", group},
                          {"enable.auto.offset.store", "false"},
                          {"enable.partition.eof", "false"}});
    return options;
  }

  Client client_;
};

ClientOptions reading_options() {
  return {.defaults = {{"auto.commit.interval.ms", "1000"},
                       {"fetch.wait.max.ms", "100"},
                       {"queued.min.messages", "600000"},
                       {"queued.max.messages.kbytes", "196608"}},
          .fixed = {{"auto.offset.reset", "earliest"},
                    {"enable.auto.commit", "true"},
                    {"isolation.level", "read_committed"},
                    {"partition.assignment.strategy", "roundrobin"}}};
}

}  // namespace

class GroupConsumer::Impl {
 public:
  Impl(const Settings& settings, const std::string& group, Log log)
      : losses_(settings, log),
        subscriber_(settings, group, topic_names(settings), reading_options(), std::move(log)) {}

  std::size_t poll(Duration timeout, const std::function<void(const Record&)>& handle) {
    std::size_t records = 0;
    for (std::size_t bytes = 0; records < kRecordsPerPoll && bytes < kBytesPerGroupPoll;
         ++records) {
      const OwnedMessage message = subscriber_.next(records == 0 ? timeout : Duration::zero());
      if (!message) {
        break;
      }
      const Record record = record_of(*message, rd_kafka_topic_name(message->rkt));
      rd_kafka_topic_partition_t& entry = entry_for(record);
      if (is_corruption(*message)) {
        entry.offset = losses_.pass_corrupt_batch(*message, entry.offset);
        seek(*message, entry.offset);
        break;
      }
      if (record.offset != entry.offset) {
        note_if_expired(entry, record.offset);
      }
      handle(record);
      bytes += record.payload.size();
      entry.offset = record.offset + 1;
    }
    return records;
  }

  std::vector<Loss> take_losses() { return losses_.take(); }

  void mark_done() {
    if (handled_->cnt > 0) {
      // Storing fails for a partition that has moved to another member, which rereads its records.
      rd_kafka_offsets_store(subscriber_.handle(), handled_.get());
      handled_ = new_partition_list();
      last_entry_ = nullptr;
    }
  }

  std::map<std::string, std::int64_t> lag_messages() const {
    std::map<std::string, std::int64_t> lags;
    PartitionList* assigned = nullptr;
    if (rd_kafka_assignment(subscriber_.handle(), &assigned) != 0) {
      return lags;
    }
    const OwnedPartitionList owned(assigned);
    rd_kafka_position(subscriber_.handle(), assigned);
    for (const rd_kafka_topic_partition_t& each : entries_of(*assigned)) {
      const std::int64_t end = cached_offsets(subscriber_.handle(), each.topic, each.partition).end;
      lags[each.topic] += each.offset < 0 ? 0 : std::max<std::int64_t>(end - each.offset, 0);
    }
    return lags;
  }

 private:
  static void seek(const rd_kafka_message_t& in_partition, std::int64_t offset) {
    const auto error =
        rd_kafka_seek(in_partition.rkt, in_partition.partition, offset, kRequestTimeoutMs);
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
      throw std::runtime_error(fmt::format("cannot read the Kafka topic {}: {}",
                                           rd_kafka_topic_name(in_partition.rkt),
                                           rd_kafka_err2str(error)));
    }
  }

  /// librdkafka silently resumes at a log's beginning if the group's offset has expired.
  void note_if_expired(const rd_kafka_topic_partition_t& entry, std::int64_t reached) {
    const std::int64_t begin =
        cached_offsets(subscriber_.handle(), entry.topic, entry.partition).begin;
    if (reached == 0 || reached != begin) {
      return;
    }
    const OwnedPartitionList committed = new_partition_list();
    add_entry(*committed, {entry.topic, entry.partition});
    rd_kafka_committed(subscriber_.handle(), committed.get(), kRequestTimeoutMs);
    const std::int64_t unread = std::max(committed->elems->offset, entry.offset);
    if (unread >= 0 && unread < begin) {
      losses_.note_expiry({entry.topic, entry.partition}, unread, begin);
    }
  }

  /// The partition's entry in `handled_`. The last is cached, as records come in runs.
  rd_kafka_topic_partition_t& entry_for(const Record& record) {
    if (last_entry_ == nullptr || last_entry_->partition != record.partition ||
        last_entry_->topic != record.topic) {
      const std::string topic{record.topic};
      last_entry_ =
          rd_kafka_topic_partition_list_find(handled_.get(), topic.c_str(), record.partition);
      if (last_entry_ == nullptr) {
        last_entry_ = &add_entry(*handled_, {topic, record.partition});
      }
    }
    return *last_entry_;
  }

  Losses losses_;
  Subscriber subscriber_;
  OwnedPartitionList handled_ = new_partition_list();
  rd_kafka_topic_partition_t* last_entry_ = nullptr;
};

GroupConsumer::GroupConsumer(const Settings& settings, const std::string& group, Log log)
    : impl_(std::make_unique<Impl>(settings, group, std::move(log))) {}

GroupConsumer::~GroupConsumer() = default;

std::size_t GroupConsumer::poll(Duration timeout,
                                const std::function<void(const Record&)>& handle) {
  return impl_->poll(timeout, handle);
}

std::vector<Loss> GroupConsumer::take_losses() {
  return impl_->take_losses();
}

void GroupConsumer::mark_done() {
  impl_->mark_done();
}

std::map<std::string, std::int64_t> GroupConsumer::lag_messages() const {
  return impl_->lag_messages();
}

class GroupOwnership::Impl {
 public:
  Impl(const Settings& settings, const std::string& group, const std::string& topic,
       Release release, Log log)
      : release_(std::move(release)),
        subscriber_(settings, group, {topic},
                    {.fixed = {{"auto.offset.reset", "latest"},
                               {"enable.auto.commit", "false"},
                               {"partition.assignment.strategy", "cooperative-sticky"}},
                     .on_rebalance = std::bind_front(&Impl::rebalance, this)},
                    std::move(log)) {}

  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  /// librdkafka 2.0 can hang or abort if a cooperative member closes while a rebalance is under
  /// way, so this first lets one finish, and gives its partitions up.
  ~Impl() {
    poll_until([this] { return is_member_; });
    rd_kafka_unsubscribe(subscriber_.handle());
    poll_until([this] { return partitions_.empty(); });
  }

 private:
  friend class GroupOwnership;

  void poll_until(const std::function<bool()>& is_done) const {
    constexpr int kWaitMs = 100;
    for (int waits_left = 50; waits_left > 0 && !is_done(); --waits_left) {
      const OwnedMessage ignored(rd_kafka_consumer_poll(subscriber_.handle(), kWaitMs));
    }
  }

  void rebalance(rd_kafka_t* handle, rd_kafka_resp_err_t change, PartitionList& list) {
    std::set<std::int32_t> changed;
    for (const rd_kafka_topic_partition_t& each : entries_of(list)) {
      changed.insert(each.partition);
    }
    if (change == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) {
      const OwnedError ignored(rd_kafka_incremental_assign(handle, &list));
      rd_kafka_pause_partitions(handle, &list);
      partitions_.merge(changed);
      is_member_ = true;
      return;
    }
    release_(changed);
    std::erase_if(partitions_, [&](std::int32_t each) { return changed.contains(each); });
    is_member_ = rd_kafka_assignment_lost(handle) == 0;
    const OwnedError ignored(rd_kafka_incremental_unassign(handle, &list));
  }

  Release release_;
  std::set<std::int32_t> partitions_;
  bool is_member_ = false;
  Subscriber subscriber_;
};

GroupOwnership::GroupOwnership(const Settings& settings, const std::string& group,
                               const std::string& topic, Release release, Log log)
    : impl_(std::make_unique<Impl>(settings, group, topic, std::move(release), std::move(log))) {}

GroupOwnership::~GroupOwnership() = default;

void GroupOwnership::poll(Duration timeout) {
  impl_->subscriber_.next(timeout);
}

bool GroupOwnership::is_member() const {
  return impl_->is_member_;
}

const std::set<std::int32_t>& GroupOwnership::partitions() const {
  return impl_->partitions_;
}

}  // namespace fleetpulse::kafka
