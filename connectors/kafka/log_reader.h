#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

#include "connectors/kafka/consumer.h"

namespace fleetpulse::kafka {

/// The partition has no such offset: it was recreated or truncated.
class OffsetIsGone : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What a LogReader does about a corrupt batch.
enum class OnCorruption : std::uint8_t { kThrow, kPassOver };

/// Reads the committed records of one partition of a compacted topic, where a gap in the offsets is
/// no loss. A tombstone has an empty payload. For one thread at a time.
class LogReader {
 public:
  /// Does not wait for a broker. Throws `std::runtime_error` if the settings are invalid.
  LogReader(const Settings& settings, const TopicPartition& partition, std::int64_t from_offset,
            Log log, OnCorruption on_corruption = OnCorruption::kThrow);
  ~LogReader();

  /// Waits up to `timeout` for a record, and hands `handle` some thousands of those that are ready.
  /// Returns whether the reader is at the partition's end. Throws OffsetIsGone, or another
  /// `std::runtime_error` if the partition cannot be read.
  bool read(Duration timeout, const std::function<void(const Record&)>& handle);

  /// The messages that `read` had to skip since the last call.
  std::vector<Loss> take_losses();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetpulse::kafka
