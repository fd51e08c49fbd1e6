#pragma once

#include <any>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/time.h"

namespace fleetpulse::state {

/// Keeps what was worked out from some rows of the store until their revision changes, or nobody
/// has asked for an hour. Any thread may use it.
class RevisionCache {
 public:
  /// A `key` always names the same rows, and one type of value.
  template <class WorkOut>
  auto get(const std::string& key, std::uint64_t revision, const WorkOut& work_out) {
    using Value = std::shared_ptr<const decltype(work_out())>;
    const Clock::time_point now = Clock::now();
    std::unique_lock lock{mutex_};
    if (const auto kept = entries_.find(key);
        kept != entries_.end() && kept->second.revision == revision) {
      kept->second.last_used = now;
      return std::any_cast<Value>(kept->second.value);
    }
    lock.unlock();
    Value value = std::make_shared<typename Value::element_type>(work_out());
    lock.lock();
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

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace fleetpulse::state
