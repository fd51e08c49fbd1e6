#include "daemon/shard/layout.h"

#include <fmt/core.h>
#include <zlib.h>

namespace fleetpulse::shard {

Layout::Layout(const Config& config) : sharding_(config.sharding), kafka_(config.kafka) {
  if (kafka_.brokers.empty()) {
    throw ConfigError("sharding needs Kafka: give --brokers, or brokers under [kafka]");
  }
  kafka_.properties.erase("group.id");
  kafka_.properties.erase("transactional.id");
}

ShardId Layout::shard_of(std::string_view cluster) const {
  // This hash is part of the stored format. The empty name (kNoCluster) hashes to kFirstShard.
  const uLong hash = crc32_z(0, reinterpret_cast<const Bytef*>(cluster.data()), cluster.size());
  return ShardId{static_cast<std::int32_t>(hash % static_cast<uLong>(shards()))};
}

ShardId Layout::shard_of_key(std::string_view store_key) const {
  return shard_of(store_key.substr(0, store_key.find('\0')));
}

std::vector<kafka::TopicSpec> Layout::topics() const {
  const std::string week_ms = std::to_string(kTombstoneRetention.count());
  // Only closed segments are compacted, so their size bounds what a restore reads beyond the state.
  const std::map<std::string, std::string> compacted{{"cleanup.policy", "compact"},
                                                     {"delete.retention.ms", week_ms},
                                                     {"segment.bytes", "67108864"}};
  const std::int32_t copies = sharding_.replication_factor.value_or(-1);
  return {{named("events"),
           shards(),
           copies,
           {{"cleanup.policy", "delete"}, {"retention.ms", week_ms}}},
          {named("changelog"), shards(), copies, compacted},
          {named("shared"), 1, copies, compacted}};
}

std::string Layout::transactional_id(ShardId shard) const {
  return named(fmt::format("shard-{}", shard));
}

std::string Layout::named(std::string_view part) const {
  return fmt::format("{}-{}", sharding_.name, part);
}

}  // namespace fleetpulse::shard
