#pragma once

// What the members of one sharded fleetpulse agree on: its topics and groups, and which shard
// holds which cluster. A shard is one partition of the events topic and of the changelog.

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/id.h"
#include "connectors/kafka/admin.h"
#include "daemon/config/config.h"

namespace fleetpulse::shard {

using ShardId = Id<struct ShardTag, std::int32_t>;

/// The first shard also holds what belongs to no cluster: rejected input.
inline constexpr ShardId kFirstShard{0};

/// In the events topic, the key of a record that holds one encoded state::RejectedInput. Every
/// other record holds native events, a line each.
inline constexpr std::string_view kRejectionKey = "rejected";

/// Keeps every record under a broker's default limit of 1 MB.
inline constexpr std::size_t kMaxRecordBytes = 900'000;

/// How long the compacted topics keep tombstones. A copy that is older may have missed some.
inline constexpr Duration kTombstoneRetention = 7 * kDay;

class Layout {
 public:
  explicit Layout(const Config& config);

  std::int32_t shards() const { return sharding_.shards; }
  ShardId shard_of(std::string_view cluster) const;
  ShardId shard_of_key(std::string_view store_key) const;

  TopicPartition events(ShardId shard) const { return {named("events"), shard}; }
  TopicPartition changelog(ShardId shard) const { return {named("changelog"), shard}; }
  /// Who owns each shard, and the rows that predictors learn from. Every member reads it all.
  TopicPartition shared() const { return {named("shared"), 0}; }
  std::vector<kafka::TopicSpec> topics() const;

  std::string sources_group() const { return named("sources"); }
  std::string owners_group() const { return named("owners"); }
  std::string lag_monitors_group() const { return named("shards"); }
  std::string transactional_id(ShardId shard) const;

  /// The configured settings, without the properties that each client must set for itself.
  const kafka::Settings& kafka() const { return kafka_; }

 private:
  std::string named(std::string_view part) const;

  ShardingSettings sharding_;
  kafka::Settings kafka_;
};

}  // namespace fleetpulse::shard

template <>
struct fmt::formatter<fleetpulse::shard::ShardId> : fmt::formatter<std::int32_t> {};
