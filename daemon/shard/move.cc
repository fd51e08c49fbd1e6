#include "daemon/shard/move.h"

#include <fmt/core.h>

#include <deque>
#include <utility>
#include <vector>

#include "base/log.h"
#include "connectors/kafka/log_reader.h"
#include "daemon/shard/changelog.h"
#include "state/tables/history.h"

namespace fleetpulse::shard {
namespace {

using state::kNoCluster;

constexpr std::size_t kBytesPerTransaction = 8 << 20;

/// Throws if any changelog has records. Only reads, since fencing would disturb running members.
void refuse_if_used(const Layout& layout) {
  for (ShardId shard{0}; shard < layout.shards(); ++shard) {
    kafka::LogReader reader(layout.kafka(), layout.changelog(shard), 0, log);
    const auto refuse = [](const kafka::Record& record) {
      throw std::runtime_error(fmt::format(
          "the Kafka topic {} already holds state. Delete the internal topics to replace that, or "
          "choose another sharding.name",
          record.topic));
    };
    while (!reader.read(Duration{100}, refuse)) {
    }
  }
}

/// Gathers one shard's rows into transactions.
class Destination {
 public:
  Destination(const Layout& layout, ShardId shard) : changelog_(layout, shard, {}) {
    changelog_.begin();
  }

  void add(std::string_view key, std::optional<std::string_view> value) {
    bytes_ += key.size() + value.value_or("").size();
    rows_.emplace_back(key, value);
    if (bytes_ > kBytesPerTransaction) {
      flush();
    }
  }

  void flush() {
    changelog_.append([this](const RowSink& sink) {
      for (const auto& [key, value] : rows_) {
        sink(key, value);
      }
    });
    rows_.clear();
    bytes_ = 0;
  }

 private:
  Changelog changelog_;
  std::vector<std::pair<std::string, std::optional<std::string>>> rows_;
  std::size_t bytes_ = 0;
};

/// The shard that a row belongs in, or absent if every shard needs it. Some of the store's own
/// records are about one cluster, and go with that cluster.
std::optional<ShardId> shard_of_row(std::string_view key, const Layout& layout) {
  if (state::kFoldedBy.holds(key) || state::kHistoryChanges.holds(key) ||
      state::kChangesDue.holds(key)) {
    return std::nullopt;
  }
  if (state::kClusters.holds(key)) {
    return layout.shard_of(std::get<0>(state::kClusters.parts_of(key)));
  }
  if (state::kAdmittedNames.holds(key)) {
    return layout.shard_of(std::get<1>(state::kAdmittedNames.parts_of(key)));
  }
  return layout.shard_of_key(key);
}

}  // namespace

std::int64_t move_to_shards(const state::View& store, const LogPositions& positions,
                            const Config& config) {
  const Layout layout(config);
  kafka::ensure_topics(layout.kafka(), layout.topics(), log);
  refuse_if_used(layout);

  std::deque<Destination> shards;
  for (ShardId shard{0}; shard < layout.shards(); ++shard) {
    shards.emplace_back(layout, shard);
  }
  const auto write_to_all = [&](std::string_view key, std::optional<std::string_view> value) {
    for (Destination& shard : shards) {
      shard.add(key, value);
      shard.flush();
    }
  };

  write_to_all(kMoveUnderWay.key(kNoCluster), state::encode(std::string{}));
  std::int64_t rows = 0;
  // No key begins with 0xff, which is not valid UTF-8.
  store.scan("", "\xff", [&](std::string_view key, std::string_view value) {
    if (const std::optional<ShardId> home = shard_of_row(key, layout); !home) {
      write_to_all(key, value);
    } else if (!state::kPositions.holds(key)) {
      shards[*home].add(key, value);
    }
    ++rows;
    return true;
  });
  kafka::set_group_offsets(layout.kafka(), layout.sources_group(), positions, log);
  write_to_all(kMoveUnderWay.key(kNoCluster), std::nullopt);
  return rows;
}

}  // namespace fleetpulse::shard
