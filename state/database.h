#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "state/store.h"

namespace rocksdb {
class DB;
class Snapshot;
}  // namespace rocksdb

namespace fleetpulse::state {

/// RocksDB as of one commit. Methods throw StoreError.
class Database {
 public:
  static std::shared_ptr<const Database> open(const std::filesystem::path& folder, bool read_only);

  explicit Database(std::shared_ptr<rocksdb::DB> rocks);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  std::optional<std::string> get(std::string_view key) const;

  /// Returns false if `visit` did.
  bool scan(std::string_view from, std::string_view to, const View::Visitor& visit) const;

  /// Syncs `writes` as one batch, and returns the database as of then.
  std::shared_ptr<const Database> commit(const Overlay& writes) const;

  void write_through(std::string_view key, std::string_view value) const;
  void sync() const;

 private:
  std::shared_ptr<rocksdb::DB> rocks_;
  const rocksdb::Snapshot* snapshot_;
};

}  // namespace fleetpulse::state
