#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>

namespace fleetpulse {

struct TopicPartition {
  std::string topic;
  std::int32_t partition = 0;

  auto operator<=>(const TopicPartition&) const = default;
};

/// How far one partition has been read.
struct LogPosition {
  std::int64_t next_offset = 0;
  /// A hash of the record before `next_offset`, which tells a recreated topic from the old one.
  std::uint64_t last_record_hash = 0;

  bool operator==(const LogPosition&) const = default;
};

using LogPositions = std::map<TopicPartition, LogPosition>;

}  // namespace fleetpulse
