#pragma once

#include <any>
#include <chrono>
#include <ctime>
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
  /// An answer is slow if it takes more than `quick` of processor time.
  explicit Memo(Duration quick = Duration{100}) : quick_(quick) {}

  /// `answer(snapshot)`. One that is quick is always worked out afresh. A slow one is kept for a
  /// minute and then renewed in the background, so only its first caller waits, or one who
  /// finds it five minutes old. `answer` must own all that it uses, and a `key` always names one
  /// type of answer.
  template <class Answer>
  auto get(const std::string& key, const Snapshot& snapshot, const Answer& answer) {
    using Value = std::shared_ptr<const decltype(answer(snapshot))>;
    const auto work_out = [answer, quick = quick_](const Snapshot& from) {
      const auto began = thread_time();
      const Value value = std::make_shared<typename Value::element_type>(answer(from));
      return Kept{value, Clock::now(), thread_time() - began > quick};
    };

    const std::scoped_lock lock{mutex_};
    Entry& entry = entries_[key];
    if (entry.renewal.valid() &&
        entry.renewal.wait_for(Duration::zero()) == std::future_status::ready) {
      entry.kept = entry.renewal.get();
    }
    if (!entry.kept.was_slow ||
        (!entry.renewal.valid() && Clock::now() - entry.kept.made > kTooOld)) {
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
  static constexpr Duration kTooOld = 5 * kMinute;

  /// Unlike the time that passes, this does not make a small store look slow on a busy machine.
  static std::chrono::nanoseconds thread_time() {
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
  }

  struct Kept {
    std::any value;
    Clock::time_point made;
    bool was_slow = false;
  };
  struct Entry {
    Kept kept;
    std::future<Kept> renewal;  // Its destructor waits for the thread.
  };

  Duration quick_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace fleetpulse::pipeline
