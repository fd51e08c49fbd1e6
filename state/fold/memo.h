#pragma once

#include <any>
#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "base/threads/mutex.h"
#include "state/fold/revision_cache.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::state {

/// Caches answers that are too slow to compute for every scrape, from one snapshot to the next. A
/// cached answer may be out of date; `by_revision` is for those that must not be. Any thread may
/// use it.
class Memo {
 public:
  /// An answer is slow if it takes more than `quick` of CPU time. It is stale once its renewal is
  /// overdue by `grace`.
  explicit Memo(Duration quick = Duration{20}, Duration wait_budget = Duration{2000},
                Duration grace = 5 * kMinute)
      : quick_(quick), wait_budget_(wait_budget), grace_(grace) {}

  /// Returns `answer(snapshot)`, never null. A quick answer is computed at every call. A slow one
  /// is cached for twenty times as long as it took, and then renewed in the background. `answer`
  /// must own all that it uses, and a `key` must always name one type of answer.
  template <class Answer>
  auto get(const std::string& key, const Snapshot& snapshot, const Answer& answer) {
    return get_typed(key, snapshot, answer, Wait::kUnlimited);
  }

  /// Like `get`, but waits at most `wait_budget` for an answer that is missing or stale, and then
  /// returns null or the stale one. All keys share the budget, since one scrape asks for many. The
  /// budget is reset ten seconds after its first use.
  template <class Answer>
  auto try_get(const std::string& key, const Snapshot& snapshot, const Answer& answer) {
    return get_typed(key, snapshot, answer, Wait::kWithinBudget);
  }

  /// For parts of answers that must never be out of date.
  RevisionCache& by_revision() const { return *revision_cache_; }

 private:
  using Clock = std::chrono::steady_clock;
  using Compute = std::function<std::any(const Snapshot&)>;

  enum class Wait : std::uint8_t { kWithinBudget, kUnlimited };

  struct Cached {
    std::any value;
    Clock::time_point made;
    Clock::duration cost{};
  };
  struct Entry {
    Cached cached;
    std::shared_future<Cached> renewal;  // Its destructor waits for the thread.

    bool is_renewing() const;
    void take_finished_renewal();
  };

  template <class Answer>
  auto get_typed(const std::string& key, const Snapshot& snapshot, const Answer& answer,
                 Wait wait) {
    using Value = std::shared_ptr<const decltype(answer(snapshot))>;
    const auto compute = [answer](const Snapshot& from) {
      return Value{std::make_shared<typename Value::element_type>(answer(from))};
    };
    const std::any value = get_any(key, snapshot, compute, wait);
    return value.has_value() ? std::any_cast<Value>(value) : Value{};
  }

  static Cached timed(const Compute& compute, const Snapshot& snapshot);
  std::any get_any(const std::string& key, const Snapshot& snapshot, const Compute& compute,
                   Wait wait);
  std::any wait_within_budget(const std::string& key, const std::shared_future<Cached>& renewal);
  std::future<Cached> renew(const Snapshot& snapshot, const Compute& compute, bool is_low_priority);

  Duration quick_;
  Duration wait_budget_;
  Duration grace_;
  Clock::duration budget_left_ GUARDED_BY(mutex_){};
  Clock::time_point budget_resets_at_ GUARDED_BY(mutex_);
  std::shared_ptr<RevisionCache> revision_cache_ = std::make_shared<RevisionCache>();
  Mutex renewing_;  // Held by a renewal, since each may take much memory.
  Mutex mutex_;     // Never held while computing or waiting for an answer.
  std::map<std::string, Entry> entries_ GUARDED_BY(mutex_);
};

}  // namespace fleetpulse::state
