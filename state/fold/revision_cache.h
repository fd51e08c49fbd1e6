#pragma once

#include <any>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "base/threads/mutex.h"
#include "base/time.h"

namespace fleetpulse::state {

/// Caches a value computed from some rows of the store, until the rows' revision changes or the
/// value has gone unused for an hour. Any thread may use it.
class RevisionCache {
 public:
  /// A `key` always names the same rows, and one type of value.
  template <class Compute>
  auto get(const std::string& key, std::uint64_t revision, const Compute& compute) {
    using Value = std::shared_ptr<const decltype(compute())>;
    const Clock::time_point now = Clock::now();
    {
      const Lock lock(mutex_);
      if (const auto cached = entries_.find(key);
          cached != entries_.end() && cached->second.revision == revision) {
        cached->second.last_used = now;
        return std::any_cast<Value>(cached->second.value);
      }
    }
    Value value = std::make_shared<typename Value::element_type>(compute());
    const Lock lock(mutex_);
    std::erase_if(entries_, [&](const auto& each) { return now - each.second.last_used > kHour; });
    entries_[key] = {value, revision, now};
    return value;
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    std::any value;
    std::uint64_t revision = 0;
    Clock::time_point last_used;
  };

  Mutex mutex_;
  std::map<std::string, Entry> entries_ GUARDED_BY(mutex_);
};

}  // namespace fleetpulse::state
