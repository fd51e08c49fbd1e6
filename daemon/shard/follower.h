#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "connectors/kafka/log_reader.h"
#include "daemon/shard/rows.h"

namespace fleetpulse::shard {

/// Opens the store in `folder` for a Follower, and shows it to `check`, which may throw. Then one
/// that has been away for so long that it may have missed tombstones is emptied. One that is
/// damaged is moved aside, for an empty one.
std::unique_ptr<state::Store> open_copy(const std::filesystem::path& folder,
                                        const std::function<void(const state::View&)>& check = {});

/// Notes in `store`, for its next commit, that it holds its topic up to `next_offset`.
void note_followed(state::Store& store, std::int64_t next_offset);

/// Brings a store up to date with a compacted partition, from where it last stood.
class Follower {
 public:
  /// `on_row`, if any, sees each row before the store does.
  Follower(state::Store& store, const kafka::Settings& settings, const TopicPartition& partition,
           RowSink on_row = {}, kafka::OnCorruption on_corruption = kafka::OnCorruption::kThrow);

  /// Waits up to `timeout` for rows, and writes some. Commits now and then, and on reaching the
  /// end. Returns whether it stands there. Throws kafka::OffsetIsGone and state::StoreError.
  bool follow(Duration timeout);

  std::vector<kafka::Loss> take_losses() { return log_.take_losses(); }

 private:
  state::Store& store_;
  RowSink on_row_;
  kafka::LogReader log_;
  RowReader rows_;
};

}  // namespace fleetpulse::shard
