#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace fleetpulse::state {

/// The byte after a key's cluster, which names its table, or 0.
inline char table_tag_in(std::string_view key) {
  key.remove_prefix(key.find('\0') + 1);
  return key.empty() ? '\0' : key.front();
}

/// Uncommitted writes in key order, packed into leaves of a few kilobytes. A snapshot shares the
/// leaves, and the writer copies one only when it next changes it.
class Overlay {
  class Leaf;
  /// By the least key that each may hold. The first leaf is under the empty key.
  using Leaves = std::map<std::string, std::shared_ptr<Leaf>, std::less<>>;

 public:
  /// Its views are valid until the next write.
  struct Row {
    std::string_view key;
    std::optional<std::string_view> value;  ///< Absent where the key was erased.
  };

  /// Walks the rows in order. Any write invalidates it.
  class Cursor {
   public:
    bool at_end() const { return leaf_ == end_; }
    const Row* operator->() const { return &row_; }
    void next();

   private:
    friend class Overlay;
    Cursor(Leaves::const_iterator leaf, Leaves::const_iterator end, std::size_t index);
    void settle();

    Leaves::const_iterator leaf_;
    Leaves::const_iterator end_;
    std::size_t index_;
    Row row_;
  };

  Overlay() { clear(); }
  Overlay(const Overlay&) = delete;
  Overlay& operator=(const Overlay&) = delete;

  /// A copy that no later write changes. It must not be written to.
  std::shared_ptr<Overlay> snapshot();

  /// At the first row whose key is not before `key`.
  Cursor from(std::string_view key) const;
  std::optional<Row> find(std::string_view key) const;

  void write(std::string_view key, std::optional<std::string_view> value);
  /// Removes a key without leaving a tombstone. Only for a store with no database beneath it.
  void forget(std::string_view key);
  void clear();

  /// The memory that the leaves take. 0 if there is no row.
  std::size_t bytes() const { return bytes_; }

 private:
  Leaves::iterator leaf_to_write(std::string_view key);
  Leaf& unshared(Leaves::iterator place);
  void halve(Leaves::iterator place);

  Leaves leaves_;
  /// By table, the leaf that was last written. A fold writes most tables in order of key.
  std::array<Leaves::iterator, 256> last_written_;
  std::uint64_t snapshots_ = 0;  // A leaf that was made before the last snapshot may be shared.
  std::size_t bytes_ = 0;
};

}  // namespace fleetpulse::state
