#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/threads/current.h"
#include "connectors/kafka/consumer.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::service {

inline constexpr const char* kDiskIsFull =
    "the store's disk is full; events will be taken again once there is room";
inline constexpr const char* kStoreIsGone =
    "the store's folder was deleted, moved or replaced; put it back, or restart the daemon";

/// Why the writer takes no events.
enum class StoreTrouble : std::uint8_t { kDiskFull, kGone };

/// A message for the operator.
const char* describe(StoreTrouble trouble);

/// What the writer last published. The Kafka status is as of the snapshot, so a daemon that reports
/// that it has caught up also serves up-to-date figures.
struct Publication {
  std::shared_ptr<const state::Snapshot> snapshot;
  std::optional<kafka::ConsumerStatus> kafka;  ///< Absent without brokers.
  std::optional<Time> last_commit;
  std::optional<StoreTrouble> store_trouble;

  /// A message for the operator. Absent when the figures are up to date.
  std::optional<std::string> why_not_ready() const;
};

/// Hands publications from the writer to any thread. Null until the first.
using Latest = Current<const Publication>;

}  // namespace fleetpulse::service
