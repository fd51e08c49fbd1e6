#include "daemon/shard/changelog.h"

#include <fmt/core.h>

#include <random>

#include "base/log.h"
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
      writer_(layout.kafka(), layout.transactional_id(shard), stop, log) {}

std::unique_ptr<state::Store> Changelog::restore(const std::filesystem::path& folder) {
  const std::optional<std::string> id = read_id();
  std::unique_ptr<state::Store> store = open_copy(folder, [&](const state::View& copy) {
    if (const auto copied = kChangelogId.get(copy, kNoCluster); copied && copied != id) {
      throw state::StoreError(fmt::format(
          "its changelog was deleted or replaced. {} may hold the only copy of its history; move "
          "that away to go on without it",
          folder.string()));
    }
  });
  if (!id) {
    begin();
  }
  Follower follower(*store, layout_.kafka(), layout_.changelog(shard_));
  while (!follower.follow(kRestoreWait)) {
    give_up_if_stopping();
  }
  return store;
}

void Changelog::begin() {
  append(
      [](const RowSink& row) { row(kChangelogId.key(kNoCluster), state::encode(random_name())); });
}

std::optional<std::string> Changelog::read_id() const {
  std::optional<std::string> id;
  const RowSink take = [&](std::string_view key, std::optional<std::string_view> value) {
    if (!kChangelogId.holds(key) || !value) {
      throw state::StoreError("its changelog lacks its beginning, and so part of the state");
    }
    id = state::decode<std::string>(*value);
  };
  const auto take_first = [&](const kafka::Record& record) {
    if (!id) {
      RowReader{}.read(record.key, record.payload, take);
    }
  };
  kafka::LogReader reader(layout_.kafka(), layout_.changelog(shard_), 0, log);
  try {
    while (!reader.read(kRestoreWait, take_first) && !id) {
      give_up_if_stopping();
    }
  } catch (const std::runtime_error&) {
    // Only the first record matters here. A copy on disk may already be past a later corrupt batch.
    if (!id) {
      throw;
    }
  }
  return id;
}

void Changelog::give_up_if_stopping() const {
  if (stop_.stop_requested()) {
    throw std::runtime_error("it was given up first");
  }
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
