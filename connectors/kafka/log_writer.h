#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "connectors/kafka/log.h"
#include "connectors/kafka/settings.h"
#include "events/log_position.h"

namespace fleetpulse::kafka {

/// Writes to partitions that the caller names, in order and once each. It waits out brokers that
/// are down until `stop` is requested. For one thread at a time. Every method throws
/// `std::runtime_error`, after which the writer must be replaced.
class LogWriter {
 public:
  /// With a `transactional_id`, it first fences every earlier writer of that id and waits for their
  /// last transaction to end, and may then write only within `transact`.
  LogWriter(const Settings& settings, const std::string& transactional_id, std::stop_token stop,
            Log log);
  ~LogWriter();

  /// Queues a copy. An absent value is a tombstone.
  void write(const TopicPartition& to, std::string_view key, std::optional<std::string_view> value);

  /// Waits until all that was written is durable.
  void flush();

  /// Makes what `write_all` writes durable, all or nothing. After an abort, `write_all` is called
  /// again.
  void transact(const std::function<void()>& write_all);

  /// The offset after the last record that was acknowledged in `partition`.
  std::int64_t next_offset(const TopicPartition& partition) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetpulse::kafka
