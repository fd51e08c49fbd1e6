#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "connectors/kafka/internal/client.h"
#include "events/log_position.h"

namespace fleetpulse::kafka {

/// The committed offsets that a partition holds: [begin, end).
struct Extent {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// What the brokers last said of the client's topics.
struct Survey {
  bool answered = false;  ///< Whether they ever have.
  bool connected = false;
  std::string problem;
  std::int64_t outages = 0;
  std::map<TopicPartition, std::optional<Extent>> partitions;
};

/// Asks the brokers about the client's open topics twice a second, on a thread of its own, so that
/// nothing else waits for them. It also serves the client's callbacks, and logs each problem once.
class Surveyor {
 public:
  Surveyor(Client& client, std::string brokers);

  /// Never null. Any thread may call this.
  std::shared_ptr<const Survey> latest() const;

  /// Has the next survey begin now. Any thread may call this.
  void hurry();

 private:
  using Clock = std::chrono::steady_clock;

  void run(const std::stop_token& stop);
  Survey take_survey(const Survey& previous);
  void list_partitions(const rd_kafka_metadata_topic_t& topic, const Survey& previous,
                       Survey& survey, rd_kafka_topic_partition_list_t& with_leader);
  void report(const Survey& survey);

  Client& client_;
  const std::string brokers_;
  std::set<std::string> missing_topics_;
  std::optional<Clock::time_point> troubled_since_;
  bool has_reported_problem_ = false;
  bool has_reported_connection_ = false;

  mutable std::mutex mutex_;
  std::shared_ptr<const Survey> latest_;  // Guarded by mutex_.

  std::atomic<bool> is_hurried_ = false;
  std::jthread thread_;
};

}  // namespace fleetpulse::kafka
