#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace rocksdb {
class DB;
}

namespace fleetpulse::state {

/// A file that records how far a database is known to have been synced.
///
/// RocksDB mistakes damage to its log or manifest for the torn end that a power cut leaves, and
/// silently opens as of an earlier time. The mark tells the two apart, since a power cut loses
/// nothing that was synced. It is a lower bound, so it need not be synced itself.
struct SyncMark {
  std::uint64_t sequence = 0;    ///< Of the last write.
  std::uint64_t oldest_log = 0;  ///< Earlier logs have been flushed to tables.

  static SyncMark of(rocksdb::DB& rocks);
  static std::filesystem::path path_in(const std::filesystem::path& folder);

  /// Absent if there is none to be read, as in a new or restored database.
  static std::optional<SyncMark> read(const std::filesystem::path& folder);

  /// Errors are ignored: the earlier mark is still a valid lower bound.
  void write(const std::filesystem::path& folder) const;

  bool covers(const SyncMark& other) const {
    return sequence >= other.sequence && oldest_log >= other.oldest_log;
  }
};

}  // namespace fleetpulse::state
