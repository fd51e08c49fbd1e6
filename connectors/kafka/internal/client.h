#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/threads/mutex.h"
#include "base/time.h"
#include "connectors/kafka/internal/rdkafka.h"
#include "connectors/kafka/log.h"
#include "connectors/kafka/settings.h"

namespace fleetpulse::kafka {

using Properties = std::map<std::string, std::string>;

struct ClientOptions {
  rd_kafka_type_t type = RD_KAFKA_PRODUCER;
  Properties defaults;  ///< The user's properties replace these.
  Properties fixed;     ///< These replace the user's, since correctness rests on them.
  std::function<void(const rd_kafka_message_t&)> on_delivery;
  /// Must assign or unassign, as librdkafka's `rebalance_cb` must.
  std::function<void(rd_kafka_t*, rd_kafka_resp_err_t, rd_kafka_topic_partition_list_t&)>
      on_rebalance;
};

/// The fixed properties of a consumer that keeps its own position: librdkafka then reports a
/// partition's end and an offset out of range, and stores no offset.
Properties manual_offset_properties(const std::string& isolation_level);

/// Every topic that `settings` names, once each.
std::set<std::string> topic_names(const Settings& settings);

/// Throws `std::runtime_error` if librdkafka does not know a property, or cannot take its value.
void check_properties(const Properties& properties);

/// A configured librdkafka handle that keeps secrets out of its log and errors. Thread-safe.
/// Topics, queues and messages made from it must be destroyed before it is.
class Client {
 public:
  /// Throws `std::runtime_error` if librdkafka refuses the settings.
  Client(const Settings& settings, ClientOptions options, Log log);

  rd_kafka_t* handle() const { return handle_.get(); }
  const std::string& brokers() const { return brokers_; }
  OwnedTopic open_topic(const std::string& name) const;

  /// Runs the callbacks that are due, waiting up to `timeout` for one, or for `wake`.
  void serve_callbacks(Duration timeout) const;
  void wake() const;

  /// Asks the brokers about all topics, or only the open ones. Null if none answers in time.
  OwnedMetadata fetch_metadata(bool all_topics, int timeout_ms) const;

  /// Says that the brokers cannot be reached, with the last connection error as the cause.
  std::string describe_outage() const;
  void forget_connection_error();

  /// Why librdkafka has given up on this client for good, if it has.
  std::optional<std::string> fatal_error() const;

  void log(LogLevel level, std::string_view line) const;

 private:
  static void destroy(rd_kafka_t* handle);
  static void on_log(const rd_kafka_t* handle, int level, const char* facility, const char* line);
  static void on_error(rd_kafka_t* handle, int code, const char* reason, void* self);

  std::string without_secrets(std::string text) const;

  const std::string brokers_;
  const std::vector<std::string> secrets_;
  const ClientOptions options_;
  const Log log_;

  mutable Mutex mutex_;
  std::string connection_error_ GUARDED_BY(mutex_);

  Owned<rd_kafka_t, destroy> handle_;
  OwnedQueue callbacks_;
};

}  // namespace fleetpulse::kafka
