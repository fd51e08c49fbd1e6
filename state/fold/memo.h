#pragma once

#include <any>
#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "state/fold/revision_cache.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::state {

/// Answers that are too slow to work out for every scrape, kept from one snapshot to the next.
/// Any thread may use it.
class Memo {
 public:
  /// An answer is slow if it takes more than `quick` of processor time. It is stale once its
  /// renewal is overdue by `grace`.
  explicit Memo(Duration quick = Duration{20}, Duration patience = Duration{2000},
                Duration grace = 5 * kMinute)
      : quick_(quick), patience_(patience), grace_(grace) {}

  /// `answer(snapshot)`, never null. One that is quick is always worked out afresh. A slow one is
  /// kept for twenty times as long as it took, and then renewed in the background.
  /// `answer` must own all that it uses, and a `key` always names one type of answer.
  template <class Answer>
  auto get(const std::string& key, const Snapshot& snapshot, const Answer& answer) {
    return get_typed(key, snapshot, answer, Wait::kToTheEnd);
  }

  /// The same, but it waits for a first answer, or to replace a stale one, only until `patience`
  /// runs out. Then it gives the stale one, or null. All keys share the patience, since one scrape
  /// asks for many; it is restored ten seconds after it was first drawn on.
  template <class Answer>
  auto try_get(const std::string& key, const Snapshot& snapshot, const Answer& answer) {
    return get_typed(key, snapshot, answer, Wait::kAWhile);
  }

  /// For parts of answers that must never be out of date.
  RevisionCache& by_revision() const { return *revised_; }

 private:
  using Clock = std::chrono::steady_clock;
  using WorkOut = std::function<std::any(const Snapshot&)>;

  enum class Wait : std::uint8_t { kAWhile, kToTheEnd };

  struct Kept {
    std::any value;
    Clock::time_point made;
    Clock::duration cost{};
  };
  struct Entry {
    Kept kept;
    std::shared_future<Kept> renewal;  // Its destructor waits for the thread.

    bool is_awaited() const;
    void take_finished_renewal();
  };

  template <class Answer>
  auto get_typed(const std::string& key, const Snapshot& snapshot, const Answer& answer,
                 Wait wait) {
    using Value = std::shared_ptr<const decltype(answer(snapshot))>;
    const auto work_out = [answer](const Snapshot& from) {
      return Value{std::make_shared<typename Value::element_type>(answer(from))};
    };
    const std::any value = get_any(key, snapshot, work_out, wait);
    return value.has_value() ? std::any_cast<Value>(value) : Value{};
  }

  static Kept timed(const WorkOut& work_out, const Snapshot& snapshot);
  std::any get_any(const std::string& key, const Snapshot& snapshot, const WorkOut& work_out,
                   Wait wait);
  std::future<Kept> renew(const Snapshot& snapshot, const WorkOut& work_out, bool can_wait);

  Duration quick_;
  Duration patience_;
  Duration grace_;
  Clock::duration patience_left_{};
  Clock::time_point patience_restored_at_;
  std::shared_ptr<RevisionCache> revised_ = std::make_shared<RevisionCache>();
  std::mutex renewing_;  // One at a time, since each may take much memory.
  std::mutex mutex_;     // Never held while an answer is worked out or awaited.
  std::map<std::string, Entry> entries_;
};

}  // namespace fleetpulse::state
