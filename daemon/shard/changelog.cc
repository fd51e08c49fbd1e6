#include "daemon/shard/changelog.h"

#include <fmt/core.h>

#include <random>

#include "daemon/service/log.h"
#include "daemon/shard/follower.h"

namespace fleetpulse::shard {
namespace {

using state::kNoCluster;

constexpr Duration kRestoreWait{100};

std::string random_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace

Changelog::Changelog(const Layout& layout, ShardId shard, const std::stop_token& stop)
    : layout_(layout),
      shard_(shard),
      stop_(stop),
      lineage_(random_name()),
      writer_(layout.kafka(), layout.transactional_id(shard), stop, service::log) {}

bool Changelog::restore(state::Store& store) {
  const std::string lineage_key = kLineage.key(kNoCluster);
  const auto check_lineage = [&](std::string_view key, std::optional<std::string_view> value) {
    if (const auto held = key == lineage_key ? store.view().get(key) : std::nullopt;
        held && held != value) {
      throw kafka::OffsetIsGone("its changelog is not the one that it was copied from");
    }
  };
  Follower follower(store, layout_.kafka(), layout_.changelog(shard_), check_lineage);
  while (!follower.follow(kRestoreWait)) {
    if (stop_.stop_requested()) {
      return false;
    }
  }
  if (const std::optional<std::string> lineage = kLineage.get(store.view(), kNoCluster)) {
    lineage_ = *lineage;
  } else {
    kLineage.put(store, kNoCluster, lineage_);
  }
  return true;
}

void Changelog::announce(const std::string& url) {
  writer_.transact([&] {
    write_row(kOwners.key(kNoCluster, shard_), state::encode(url), records_to(layout_.shared()));
  });
}

std::int64_t Changelog::append(const std::function<void(const RowSink&)>& give_rows) {
  const RowSink changelog = records_to(layout_.changelog(shard_));
  const RowSink shared = records_to(layout_.shared());
  writer_.transact([&] {
    write_row(kLineage.key(kNoCluster), state::encode(lineage_), changelog);
    give_rows([&](std::string_view key, std::optional<std::string_view> value) {
      if (kFollowedTo.holds(key) || kFollowedAt.holds(key)) {
        return;
      }
      write_row(key, value, changelog);
      if (is_training_row(key)) {
        write_row(key, value, shared);
      }
    });
  });
  return writer_.next_offset(layout_.changelog(shard_));
}

RowSink Changelog::records_to(const TopicPartition& partition) {
  return std::bind_front(&kafka::LogWriter::write, &writer_, partition);
}

}  // namespace fleetpulse::shard
