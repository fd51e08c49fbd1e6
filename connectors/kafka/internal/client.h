#pragma once

#include <librdkafka/rdkafka.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "connectors/kafka/log.h"
#include "connectors/kafka/settings.h"

namespace fleetpulse::kafka {

template <auto destroy>
struct Destroy {
  void operator()(auto* object) const { destroy(object); }
};

template <class Object, auto destroy>
using Owned = std::unique_ptr<Object, Destroy<destroy>>;

using OwnedMessage = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;
using OwnedQueue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using OwnedTopic = Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>;
using OwnedPartitionList =
    Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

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

/// Every topic that `settings` names, once each.
std::set<std::string> topic_names(const Settings& settings);

/// Throws `std::runtime_error` if librdkafka does not know a property, or cannot take its value.
void check_properties(const Properties& properties);

/// A configured librdkafka handle that keeps secrets out of all that it says. Thread-safe.
/// Topics, queues and messages made from it must be destroyed before it is.
class Client {
 public:
  /// Throws `std::runtime_error` if librdkafka refuses the settings.
  Client(const Settings& settings, ClientOptions options, Log log);

  rd_kafka_t* handle() const { return handle_.get(); }
  OwnedTopic open_topic(const std::string& name) const;

  /// Runs the callbacks that are due, waiting up to `timeout` for one, or for `wake`.
  void serve_callbacks(Duration timeout) const;
  void wake() const;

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
  static void on_delivery(rd_kafka_t* handle, const rd_kafka_message_t* message, void* self);

  std::string without_secrets(std::string text) const;

  const std::string brokers_;
  const std::vector<std::string> secrets_;
  const ClientOptions options_;
  const Log log_;

  mutable std::mutex mutex_;
  std::string connection_error_;  // Guarded by mutex_.

  Owned<rd_kafka_t, destroy> handle_;
  OwnedQueue callbacks_;
};

}  // namespace fleetpulse::kafka
