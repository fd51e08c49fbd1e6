#include "daemon/shard/follower.h"

#include <utility>

#include "base/log.h"
#include "daemon/service/process.h"
#include "state/store/database.h"

namespace fleetpulse::shard {
namespace {

using state::kNoCluster;

constexpr std::size_t kMaxUncommittedBytes = 16 << 20;

std::unique_ptr<state::Store> open_or_replace(const std::filesystem::path& folder) {
  try {
    return std::make_unique<state::Store>(folder, state::Store::Access::kCreate);
  } catch (const state::StoreDamaged&) {
    const std::string aside = folder.string() + ".damaged";
    log(LogLevel::kWarning,
        "a copy on disk is damaged, and is restored from Kafka; the old one is " + aside);
    std::filesystem::remove_all(aside);
    std::filesystem::rename(folder, aside);
    return std::make_unique<state::Store>(folder, state::Store::Access::kCreate);
  }
}

}  // namespace

std::unique_ptr<state::Store> open_copy(const std::filesystem::path& folder,
                                        const std::function<void(const state::View&)>& check) {
  std::unique_ptr<state::Store> store = open_or_replace(folder);
  if (check) {
    check(store->view());
  }
  const std::optional<Time> followed_at = kFollowedAt.get(store->view(), kNoCluster);
  if (followed_at && service::wall_clock() - *followed_at > kTombstoneRetention - kDay) {
    store.reset();
    std::filesystem::remove_all(folder);
    store = std::make_unique<state::Store>(folder, state::Store::Access::kCreate);
  }
  return store;
}

void note_followed(state::Store& store, std::int64_t next_offset) {
  kFollowedTo.put(store, kNoCluster, {next_offset});
  kFollowedAt.put(store, kNoCluster, service::wall_clock());
}

Follower::Follower(state::Store& store, const kafka::Settings& settings,
                   const TopicPartition& partition, RowSink on_row,
                   kafka::OnCorruption on_corruption)
    : store_(store),
      on_row_(std::move(on_row)),
      log_(settings, partition, kFollowedTo.get_or_default(store.view(), kNoCluster).next_offset,
           log, on_corruption) {}

bool Follower::follow(Duration timeout) {
  const RowSink write = [this](std::string_view key, std::optional<std::string_view> value) {
    if (on_row_) {
      on_row_(key, value);
    }
    value ? store_.put(key, *value) : store_.erase(key);
  };
  std::optional<std::int64_t> reached;
  const bool is_at_end = log_.read(timeout, [&](const kafka::Record& record) {
    rows_.read(record.key, record.payload, write);
    reached = rows_.is_between_rows() ? record.offset + 1 : reached;
  });

  if (reached) {
    kFollowedTo.put(store_, kNoCluster, {*reached});
    // A copy that has not reached the end may still miss tombstones, so it keeps its older time.
    if (is_at_end || !kFollowedAt.get(store_.view(), kNoCluster)) {
      kFollowedAt.put(store_, kNoCluster, service::wall_clock());
    }
  }
  if (is_at_end || store_.uncommitted_bytes() > kMaxUncommittedBytes) {
    store_.commit();
  }
  return is_at_end;
}

}  // namespace fleetpulse::shard
