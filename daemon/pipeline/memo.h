#pragma once

#include <any>
#include <chrono>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "daemon/pipeline/snapshot.h"

namespace fleetpulse::pipeline {

/// Answers that are too slow to work out for every scrape, kept from one snapshot to the next.
/// Any thread may use it.
class Memo {
 public:
  /// `answer(snapshot)`. One that is quick is always worked out afresh. A slow one is kept for a
  /// minute and then renewed in the background, so only its first caller ever waits. `answer`
  /// must own all that it uses, and a `key` always names one type of answer.
  template <class Answer>
  auto get(const std::string& key, const Snapshot& snapshot, Answer answer) {
    using Value = std::shared_ptr<const decltype(answer(snapshot))>;
    const auto work_out = [answer](const Snapshot& from) {
      const Clock::time_point began = Clock::now();
      const Value value = std::make_shared<typename Value::element_type>(answer(from));
      const Clock::time_point ended = Clock::now();
      return Kept{value, ended, ended - began > kQuick};
    };

    const std::scoped_lock lock{mutex_};
    Entry& entry = entries_[key];
    if (entry.renewal.valid() &&
        entry.renewal.wait_for(Duration::zero()) == std::future_status::ready) {
      entry.kept = entry.renewal.get();
    }
    if (!entry.kept.was_slow) {
      entry.kept = work_out(snapshot);
    } else if (!entry.renewal.valid() && Clock::now() - entry.kept.made > kMinute) {
      auto copy = std::make_unique<Snapshot>(snapshot);
      copy->memo.reset();  // Else this would own itself.
      entry.renewal = std::async(std::launch::async, [work_out, from = std::move(copy)]() mutable {
        const std::unique_ptr<Snapshot> released_when_done = std::move(from);
        return work_out(*released_when_done);
      });
    }
    return std::any_cast<Value>(entry.kept.value);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr Duration kQuick{100};

  struct Kept {
    std::any value;
    Clock::time_point made;
    bool was_slow = false;
  };
  struct Entry {
    Kept kept;
    std::future<Kept> renewal;  // Its destructor waits for the thread.
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace fleetpulse::pipeline
