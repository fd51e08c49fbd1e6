#pragma once

#include <any>
#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <typeindex>
#include <utility>

#include "base/threads/mutex.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::state {

/// Caches answers from one snapshot to the next, under their key and their type. Those of `get` and
/// `try_get` may be out of date; those of `at_revision` never are. Any thread may use it.
class Memo {
 public:
  /// An answer is slow if it takes more than `quick` of CPU time. It is stale once its renewal is
  /// overdue by `grace`.
  explicit Memo(Duration quick = Duration{20}, Duration wait_budget = Duration{2000},
                Duration grace = 5 * kMinute)
      : quick_(quick), wait_budget_(wait_budget), grace_(grace) {}

  /// Returns `answer(snapshot)`, never null. A quick answer is computed at every call. A slow one
  /// is cached for twenty times as long as it took, and then renewed in the background. `answer`
  /// must own all that it uses.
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

  /// Returns `compute()`, cached until the `revision` of the rows that it reads changes, or it has
  /// gone unused for an hour. A `key` always names the same rows.
  template <class Part>
  auto at_revision(const std::string& key, std::uint64_t revision, const Part& compute) {
    using Value = std::shared_ptr<const decltype(compute())>;
    return std::any_cast<Value>(any_at_revision({key, typeid(Value)}, revision, [&] {
      return Value{std::make_shared<typename Value::element_type>(compute())};
    }));
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Key = std::pair<std::string, std::type_index>;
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

  struct Revised {
    std::any value;
    std::uint64_t revision = 0;
    Clock::time_point last_used;
  };

  /// Shared with the memos of renewals.
  struct Revisions {
    Mutex mutex;
    std::map<Key, Revised> entries GUARDED_BY(mutex);
  };

  template <class Answer>
  auto get_typed(const std::string& key, const Snapshot& snapshot, const Answer& answer,
                 Wait wait) {
    using Value = std::shared_ptr<const decltype(answer(snapshot))>;
    const auto compute = [answer](const Snapshot& from) {
      return Value{std::make_shared<typename Value::element_type>(answer(from))};
    };
    const std::any value = get_any({key, typeid(Value)}, snapshot, compute, wait);
    return value.has_value() ? std::any_cast<Value>(value) : Value{};
  }

  static Cached timed(const Compute& compute, const Snapshot& snapshot);
  std::any any_at_revision(const Key& key, std::uint64_t revision,
                           const std::function<std::any()>& compute);
  std::any get_any(const Key& key, const Snapshot& snapshot, const Compute& compute, Wait wait);
  std::any wait_within_budget(const Key& key, const std::shared_future<Cached>& renewal);
  std::future<Cached> renew(const Snapshot& snapshot, const Compute& compute, bool is_low_priority);

  Duration quick_;
  Duration wait_budget_;
  Duration grace_;
  Clock::duration budget_left_ GUARDED_BY(mutex_){};
  Clock::time_point budget_resets_at_ GUARDED_BY(mutex_);
  std::shared_ptr<Revisions> revisions_ = std::make_shared<Revisions>();
  Mutex renewing_;  // Held by a renewal, since each may take much memory.
  Mutex mutex_;     // Never held while computing or waiting for an answer.
  std::map<Key, Entry> entries_ GUARDED_BY(mutex_);
};

}  // namespace fleetpulse::state
