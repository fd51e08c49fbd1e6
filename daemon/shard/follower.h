#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "connectors/kafka/log_reader.h"
#include "daemon/shard/rows.h"

namespace fleetpulse::shard {

/// Opens the store in `folder` for a Follower, and passes it to `check`, which may throw. A damaged
/// store is moved aside and replaced by an empty one. A store so old that it may have missed
/// tombstones is emptied, after the check.
std::unique_ptr<state::Store> open_copy(const std::filesystem::path& folder,
                                        const std::function<void(const state::View&)>& check = {});

/// Records in `store`, for its next commit, that it holds its topic up to `next_offset`.
void note_followed(state::Store& store, std::int64_t next_offset);

/// Brings a store up to date with a compacted partition, from where it last stood.
class Follower {
 public:
  /// `on_row`, if any, sees each row before the store does.
  Follower(state::Store& store, const kafka::Settings& settings, const TopicPartition& partition,
           RowSink on_row = {}, kafka::OnCorruption on_corruption = kafka::OnCorruption::kThrow);

  /// Waits up to `timeout` for rows, and writes those that come. Commits now and then, and at the
  /// partition's end. Returns whether it is at the end. Throws kafka::OffsetIsGone and
  /// state::StoreError.
  bool follow(Duration timeout);

  std::vector<kafka::Loss> take_losses() { return log_.take_losses(); }

 private:
  state::Store& store_;
  RowSink on_row_;
  kafka::LogReader log_;
  RowReader rows_;
};

}  // namespace fleetpulse::shard
