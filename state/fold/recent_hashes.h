#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>

#include <cstddef>

namespace fleetpulse::state {

/// Remembers what was seen lately, in bounded memory, to skip work that is harmless to repeat.
class RecentHashes {
 public:
  /// Returns false if these values were inserted lately.
  bool insert(const auto&... values) {
    if (hashes_.size() > kMaxHashes) {
      hashes_.clear();
    }
    return hashes_.insert(absl::HashOf(values...)).second;
  }

  void erase(const auto&... values) { hashes_.erase(absl::HashOf(values...)); }

 private:
  static constexpr std::size_t kMaxHashes = 1'000'000;

  absl::flat_hash_set<std::size_t> hashes_;
};

}  // namespace fleetpulse::state
