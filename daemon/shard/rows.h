#pragma once

// A store's rows as the records of a compacted topic, whose latest record for each key is the row.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/shard/layout.h"
#include "state/tables/schema.h"

namespace fleetpulse::shard {

/// An absent value erases the row, or is a tombstone.
using RowSink = std::function<void(std::string_view key, std::optional<std::string_view> value)>;

/// Passes the row's records to `record`. A large value is split into parts, followed by a record
/// that counts them.
void write_row(std::string_view key, std::optional<std::string_view> value, const RowSink& record);

/// Turns records back into rows.
class RowReader {
 public:
  /// An empty `payload` is a tombstone. Throws state::StoreError if `write_row` did not write the
  /// record.
  void read(std::string_view record_key, std::string_view payload, const RowSink& row);

  /// Whether reading could stop here, and go on later from the next record.
  bool is_between_rows() const { return parts_.empty(); }

 private:
  std::map<std::string, std::string, std::less<>> parts_;  // By the record's key.
};

/// Whether every member needs this row to predict.
bool is_training_row(std::string_view key);

// Rows that only sharding has, among a store's own records

/// In the shared topic, by shard: the URL of its owner.
inline constexpr state::Table<std::string, ShardId> kOwners{'U'};
/// The first row of a changelog, never written again: a random id that tells the changelog from an
/// earlier one of the same name.
inline constexpr state::Table<std::string> kChangelogId{'I'};
/// In a changelog while a single instance's store is being moved into it.
inline constexpr state::Table<std::string> kMoveUnderWay{'M'};
/// Only on disk, never in a topic: how far the store has followed its topic, and when it last
/// reached the end.
inline constexpr state::Table<LogPosition> kFollowedTo{'T'};
inline constexpr state::Table<Time> kFollowedAt{'V'};

}  // namespace fleetpulse::shard
