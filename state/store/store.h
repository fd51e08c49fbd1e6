#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "state/store/store_error.h"

namespace rocksdb {
class Env;
}

namespace fleetpulse::state {

class Database;
class Overlay;
class Rows;

/// Ordered keys and their values: the last commit, overlaid with what has been written since.
class View {
 public:
  /// Returns whether to continue. Its arguments are valid only during the call, which must not
  /// write to the store.
  using Visitor = std::function<bool(std::string_view key, std::string_view value)>;

  View() = default;

  /// A view of rows that are not in a local store, such as another shard's.
  explicit View(std::shared_ptr<const Rows> elsewhere) : elsewhere_(std::move(elsewhere)) {}

  std::optional<std::string> get(std::string_view key) const;

  /// Visits the keys in [from, to) in order.
  void scan(std::string_view from, std::string_view to, const Visitor& visit) const;

  /// What was committed, for the rest of state/. Null in a store without a directory.
  const std::shared_ptr<const Database>& database() const { return committed_; }

 private:
  friend class Store;

  std::shared_ptr<const Database> committed_;  // Null in a store without a directory.
  std::shared_ptr<Overlay> written_;
  std::shared_ptr<const Rows> elsewhere_;  // If set, the two members above are null.
};

/// What a View can read in place of a store. The contents never change, and any thread may read.
class Rows {
 public:
  virtual ~Rows() = default;
  virtual std::optional<std::string> get(std::string_view key) const = 0;
  virtual void scan(std::string_view from, std::string_view to,
                    const View::Visitor& visit) const = 0;
};

/// RocksDB behind an in-memory overlay. Writes collect in the overlay, where a key that is written
/// a hundred times costs RocksDB one put, and `commit` makes them all durable or none.
///
/// One thread uses a Store. Any thread may use a snapshot, which may outlive it.
class Store {
 public:
  enum class Access : std::uint8_t {
    kCreate,     ///< Read and write, creating the store if there is none. One process at a time.
    kReadWrite,  ///< The same, but the store must exist.
    kReadOnly,   ///< Sees the last commit, even beside a running daemon. Cannot commit.
  };

  /// Throws StoreError, touching nothing, if the store is locked, damaged or of a newer format.
  /// Tests pass `env` to put a faulty file system under RocksDB. It must outlive every snapshot.
  Store(const std::filesystem::path& data_dir, Access access, rocksdb::Env* env = nullptr);

  /// A store that lives in memory, where committing does nothing.
  Store();

  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// A live view, which sees every later write.
  const View& view() const { return view_; }

  /// An immutable view of the present contents. It shares its rows with the live view.
  View snapshot() const;

  void put(std::string_view key, std::string_view value);
  void erase(std::string_view key);

  /// Syncs every write since the last commit in one atomic batch. If it throws they stay pending.
  void commit();

  /// Has each non-empty commit call `step` first. What `step` writes joins the commit, and if it
  /// throws nothing is committed.
  void before_commit(std::function<void()> step) { before_commit_ = std::move(step); }

  /// Gives each key that was written since the last commit. An erased one has no value.
  void visit_uncommitted(
      const std::function<void(std::string_view, std::optional<std::string_view>)>& visit) const;

  /// Writes one key ahead of the next commit. It survives a crash once `sync` has returned.
  void write_through(std::string_view key, std::string_view value);
  void sync();

  /// Throws StoreGone unless the data folder still holds this store. `commit` and `sync` check too.
  void check_in_place() const;

  bool can_commit() const { return can_commit_; }
  std::size_t uncommitted_bytes() const;

  /// The free space on the store's disk. Absent for a store in memory, or if it is unknown.
  std::optional<std::uint64_t> free_disk_bytes() const;

 private:
  View view_;
  bool can_commit_ = false;
  std::function<void()> before_commit_;
};

}  // namespace fleetpulse::state
