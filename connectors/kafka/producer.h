#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "connectors/kafka/log.h"
#include "connectors/kafka/settings.h"
#include "events/event.h"

namespace fleetpulse::kafka {

struct Message {
  Feed feed = Feed::kJobs;
  std::string key;
  std::string payload;
};

/// Called with no `failure` once a whole batch is durable, or with why some of it may not be.
using BatchDone = std::function<void(std::optional<std::string> failure)>;

/// Publishes idempotently, acknowledged by all in-sync replicas. Each feed goes to its topic, and
/// inference to the jobs topic. Messages of one key stay in order; those with an empty key are
/// spread over the partitions. A message fails if it is not acknowledged within 10 seconds (the
/// `message.timeout.ms` property). Any thread may call any method.
///
/// After a fatal error, as when a broker has lost its record of this producer, a new client sends
/// what was unacknowledged, which may repeat some of it. If that client fails too before it has
/// delivered anything, messages fail, and another is tried every few seconds.
class Producer {
 public:
  /// Does not wait for a broker. Throws `std::runtime_error` if the settings are invalid.
  Producer(const Settings& settings, Log log);
  /// Abandons what is undelivered, failing its batches: call `flush` first.
  ~Producer();

  /// The most that a message's key and payload may hold: a little under `message.max.bytes`.
  std::size_t max_message_bytes() const;

  /// Why nothing can be sent, from a fatal error until a new client has proved to work.
  std::optional<std::string> problem() const;

  /// Queues a copy, blocking while the queue is full. Throws `std::runtime_error` if the message
  /// is refused, or if an earlier `send` has failed and no `flush` has reported that yet.
  void send(Feed feed, std::string_view key, std::string_view payload);

  /// Waits until everything given to `send` is durable. Throws `std::runtime_error` with the cause
  /// if some of it failed, or is still unacknowledged after `timeout`.
  void flush(Duration timeout);

  /// Returns at once, whatever the batch's size, and calls `done` exactly once from the producer's
  /// own thread, where it must neither block nor throw. A batch's outcome is independent of `send`
  /// and `flush`. The caller bounds how many batches are outstanding.
  void send_batch(std::vector<Message> messages, BatchDone done);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetpulse::kafka
