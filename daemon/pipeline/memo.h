#pragma once

#include <algorithm>
#include <any>
#include <chrono>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "daemon/cpu_time.h"
#include "daemon/pipeline/revision_cache.h"
#include "daemon/pipeline/snapshot.h"

namespace fleetpulse::pipeline {

/// Answers that are too slow to work out for every scrape, kept from one snapshot to the next.
/// Any thread may use it.
class Memo {
 public:
  /// An answer is slow if it takes more than `quick` of processor time.
  explicit Memo(Duration quick = Duration{20},
                std::shared_ptr<RevisionCache> revised = std::make_shared<RevisionCache>())
      : quick_(quick), revised_(std::move(revised)) {}

  /// For parts of answers that must never be out of date.
  RevisionCache& by_revision() const { return *revised_; }

  /// `answer(snapshot)`. One that is quick is always worked out afresh. A slow one is kept for
  /// twenty times as long as it took, up to a minute, and then renewed in the background. So only
  /// its first caller waits, or one who finds it five minutes old. `answer` must own all that it uses, and a `key` always names one
  /// type of answer.
  template <class Answer>
  auto get(const std::string& key, const Snapshot& snapshot, const Answer& answer) {
    using Value = std::shared_ptr<const decltype(answer(snapshot))>;
    const auto work_out = [answer](const Snapshot& from) {
      const auto began = thread_cpu_time();
      const Value value = std::make_shared<typename Value::element_type>(answer(from));
      return Kept{value, Clock::now(), thread_cpu_time() - began};
    };

    const std::scoped_lock lock{mutex_};
    Entry& entry = entries_[key];
    if (entry.renewal.valid() &&
        entry.renewal.wait_for(Duration::zero()) == std::future_status::ready) {
      entry.kept = entry.renewal.get();
    }
    if (!entry.kept.value.has_value() || entry.kept.cost <= quick_ ||
        (!entry.renewal.valid() && entry.kept.age() > kTooOld)) {
      entry.kept = work_out(snapshot);
    } else if (!entry.renewal.valid() && entry.kept.is_due()) {
      auto copy = std::make_unique<Snapshot>(snapshot);
      copy->memo = std::make_shared<Memo>(quick_, revised_);  // Else this would own itself.
      entry.renewal = std::async(std::launch::async, [work_out, from = std::move(copy)]() mutable {
        const std::unique_ptr<Snapshot> released_when_done = std::move(from);
        return work_out(*released_when_done);
      });
    }
    return std::any_cast<Value>(entry.kept.value);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr Duration kYoung{400};
  static constexpr Duration kTooOld = 5 * kMinute;

  struct Kept {
    std::any value;
    Clock::time_point made;
    Clock::duration cost{};

    Clock::duration age() const { return Clock::now() - made; }
    bool is_due() const { return age() > std::clamp<Clock::duration>(cost * 20, kYoung, kMinute); }
  };
  struct Entry {
    Kept kept;
    std::future<Kept> renewal;  // Its destructor waits for the thread.
  };

  Duration quick_;
  std::shared_ptr<RevisionCache> revised_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace fleetpulse::pipeline
