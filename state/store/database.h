#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/threads/mutex.h"
#include "state/store/store.h"

namespace rocksdb {
class DB;
class Snapshot;
}  // namespace rocksdb

namespace fleetpulse::state {

/// A checksum is wrong, or a file or a synced write is gone.
class StoreDamaged : public StoreError {
 public:
  using StoreError::StoreError;
};

/// RocksDB as of one commit. Methods throw StoreError.
class Database {
 public:
  static std::shared_ptr<const Database> open(const std::filesystem::path& folder, bool read_only,
                                              rocksdb::Env* env = nullptr);

  /// A file's device and inode.
  using FileId = std::pair<std::uint64_t, std::uint64_t>;

  Database(std::shared_ptr<rocksdb::DB> rocks, std::shared_ptr<Mutex> writing,
           std::optional<FileId> lock_file);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  std::optional<std::string> get(std::string_view key) const;

  /// Returns false if `visit` did.
  bool scan(std::string_view from, std::string_view to, const View::Visitor& visit) const;

  /// `scan` keeps its iterators for the next. They hold on to files that a compaction has replaced,
  /// so call this regularly.
  void drop_idle_cursors() const;

  /// Syncs `writes` as one batch, and returns the database as of then.
  std::shared_ptr<const Database> commit(const Overlay& writes) const;

  void write_through(std::string_view key, std::string_view value) const;
  void sync() const;

  /// Throws StoreGone if the folder is no longer the one that was opened, or has lost the log.
  void check_in_place() const;

  /// Moves what is in the log into tables. Any thread may call it, and writes wait meanwhile.
  void flush() const;

  /// Rewrites the files that hold [from, to), without the values that were replaced or erased.
  void compact(std::string_view from, std::string_view to) const;

  /// Rises with each commit. `compact` keeps the values of every version that is still in use.
  std::uint64_t version() const;
  std::uint64_t oldest_version_in_use() const;

  std::optional<std::uint64_t> free_disk_bytes() const;

  /// The live database, which has every later commit too. Any thread may use it, and it stays open
  /// for as long as it is held. Write to it, and flush it, only through this class.
  const std::shared_ptr<rocksdb::DB>& rocks() const { return rocks_; }

 private:
  struct Cursor;
  using Cursors = std::map<char, std::unique_ptr<Cursor>>;  // By table.

  std::shared_ptr<rocksdb::DB> rocks_;
  std::shared_ptr<Mutex> writing_;   // Shared by every Database of `rocks_`.
  std::optional<FileId> lock_file_;  // Held open by RocksDB, so its id is never reused.
  const rocksdb::Snapshot* snapshot_;
  mutable Mutex cursors_mutex_;
  mutable Cursors idle_cursors_ GUARDED_BY(cursors_mutex_);
};

}  // namespace fleetpulse::state
