#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace rocksdb {
class DB;
}

namespace fleetpulse::state {

/// How far a database is known to have been synced.
///
/// RocksDB takes damage to its log or manifest for the torn end that a power cut leaves, and opens
/// as of some earlier time without a word. A mark kept beside it tells the two apart: a power cut
/// loses nothing that was synced. The mark is a lower bound, so it need not be synced itself.
struct SyncMark {
  std::uint64_t sequence = 0;    ///< Of the last write.
  std::uint64_t oldest_log = 0;  ///< The manifest lists tables for all that earlier logs held.

  static SyncMark of(rocksdb::DB& rocks);
  static std::filesystem::path path_in(const std::filesystem::path& folder);

  /// Absent if there is none to be read, as in a new or restored database.
  static std::optional<SyncMark> read(const std::filesystem::path& folder);

  /// If this fails the earlier mark stands, and is still true.
  void write(const std::filesystem::path& folder) const;

  bool covers(const SyncMark& other) const {
    return sequence >= other.sequence && oldest_log >= other.oldest_log;
  }
};

}  // namespace fleetpulse::state
