#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "base/threads/current.h"
#include "connectors/kafka/internal/client.h"
#include "events/log_position.h"

namespace fleetpulse::kafka {

/// What the brokers last said of the client's topics.
struct Metadata {
  bool answered = false;  ///< Whether any broker has ever answered.
  bool connected = false;
  std::string problem;
  std::int64_t outages = 0;  ///< How often the connection has been lost.
  std::map<TopicPartition, std::optional<OffsetRange>> partitions;
};

/// Asks the brokers about the client's open topics twice a second, on a thread of its own, so that
/// no other thread waits for a broker. It also serves the client's callbacks, and logs each problem
/// once.
class MetadataPoller {
 public:
  explicit MetadataPoller(Client& client);

  /// Never null. Any thread may call this.
  std::shared_ptr<const Metadata> latest() const { return latest_.get(); }

  /// Has the next poll begin now. Any thread may call this.
  void poll_now();

 private:
  using Clock = std::chrono::steady_clock;

  void run(const std::stop_token& stop);
  Metadata fetch(const Metadata& previous);
  void list_partitions(const rd_kafka_metadata_topic_t& topic, const Metadata& previous,
                       Metadata& metadata, rd_kafka_topic_partition_list_t& with_leader);
  void log_changes(const Metadata& metadata);

  Client& client_;
  std::set<std::string> missing_topics_;
  std::optional<Clock::time_point> problem_since_;
  bool has_reported_problem_ = false;
  bool has_reported_connection_ = false;
  Current<const Metadata> latest_;
  std::atomic<bool> is_poll_requested_ = false;
  std::jthread thread_;
};

}  // namespace fleetpulse::kafka
