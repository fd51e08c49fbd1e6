#pragma once

#include <absl/container/btree_set.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

namespace fleetpulse::state {

/// Uncommitted writes in key order. Copies share the entries' bytes, so a snapshot costs one
/// pointer for each key.
class Overlay {
 public:
  class Entry {
   public:
    Entry(std::string_view key, std::optional<std::string_view> value)
        : key_size_(static_cast<std::uint32_t>(key.size())),
          value_size_(value ? static_cast<std::uint32_t>(value->size()) : kErased),
          bytes_(std::make_shared_for_overwrite<Bytes>(size())) {
      std::ranges::copy(value.value_or(""), std::ranges::copy(key, bytes_.get()).out);
    }

    std::string_view key() const { return {bytes_.get(), key_size_}; }

    /// Absent where the key was erased.
    std::optional<std::string_view> value() const {
      if (value_size_ == kErased) {
        return std::nullopt;
      }
      return std::string_view{bytes_.get() + key_size_, value_size_};
    }

    std::size_t size() const { return key_size_ + (value_size_ == kErased ? 0 : value_size_); }

   private:
    friend class Overlay;
    using Bytes = char[];  // NOLINT(modernize-avoid-c-arrays): sized at run time
    static constexpr std::uint32_t kErased = UINT32_MAX;

    // Mutable so that a key's value can be replaced in place, which leaves the order alone.
    std::uint32_t key_size_;
    mutable std::uint32_t value_size_;
    mutable std::shared_ptr<Bytes> bytes_;
  };

  struct ByKey {
    using is_transparent = void;
    static std::string_view key_of(std::string_view key) { return key; }
    static std::string_view key_of(const Entry& entry) { return entry.key(); }
    bool operator()(const auto& one, const auto& other) const {
      return key_of(one) < key_of(other);
    }
  };
  using Entries = absl::btree_set<Entry, ByKey>;

  void write(std::string_view key, std::optional<std::string_view> value) {
    Entry entry{key, value};
    bytes_ += entry.size();
    const auto place = entries_.lower_bound(key);
    if (place != entries_.end() && place->key() == key) {
      bytes_ -= place->size();
      place->value_size_ = entry.value_size_;
      place->bytes_ = std::move(entry.bytes_);
    } else {
      bytes_ += kBytesPerEntry;
      entries_.insert(place, std::move(entry));
    }
  }

  /// Removes a key without leaving a tombstone. Only for a store with no database beneath it.
  void forget(std::string_view key) {
    if (const auto place = entries_.find(key); place != entries_.end()) {
      bytes_ -= place->size() + kBytesPerEntry;
      entries_.erase(place);
    }
  }

  const Entries& entries() const { return entries_; }
  std::size_t bytes() const { return bytes_; }

 private:
  static constexpr std::size_t kBytesPerEntry = 80;

  Entries entries_;
  std::size_t bytes_ = 0;
};

}  // namespace fleetpulse::state
