#pragma once

#include <any>
#include <chrono>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "daemon/pipeline/revision_cache.h"
#include "daemon/pipeline/snapshot.h"

namespace fleetpulse::pipeline {

/// Answers that are too slow to work out for every scrape, kept from one snapshot to the next.
/// Any thread may use it.
class Memo {
 public:
  /// An answer is slow if it takes more than `quick` of processor time.
  explicit Memo(Duration quick = Duration{20}, Duration patience = Duration{2000})
      : quick_(quick), patience_(patience) {}

  /// `answer(snapshot)`. One that is quick is always worked out afresh. A slow one is kept for
  /// twenty times as long as it took, and then renewed in the background. Where there is none to
  /// give meanwhile, the caller waits for as long as its `patience`, and then gets null.
  /// `answer` must own all that it uses, and a `key` always names one type of answer.
  template <class Answer>
  auto get(const std::string& key, const Snapshot& snapshot, const Answer& answer) {
    using Value = std::shared_ptr<const decltype(answer(snapshot))>;
    const std::any value = get_any(key, snapshot, [answer](const Snapshot& from) {
      return Value{std::make_shared<typename Value::element_type>(answer(from))};
    });
    return value.has_value() ? std::any_cast<Value>(value) : Value{};
  }

  /// For parts of answers that must never be out of date.
  RevisionCache& by_revision() const { return *revised_; }

 private:
  using Clock = std::chrono::steady_clock;
  using WorkOut = std::function<std::any(const Snapshot&)>;

  struct Kept {
    std::any value;
    Clock::time_point made;
    Clock::duration cost{};
  };
  struct Entry {
    Kept kept;
    std::future<Kept> renewal;  // Its destructor waits for the thread.
  };

  static Kept timed(const WorkOut& work_out, const Snapshot& snapshot);
  std::any get_any(const std::string& key, const Snapshot& snapshot, const WorkOut& work_out);
  std::future<Kept> renew(const Snapshot& snapshot, const WorkOut& work_out);

  Duration quick_;
  Duration patience_;
  std::shared_ptr<RevisionCache> revised_ = std::make_shared<RevisionCache>();
  std::mutex renewing_;  // One at a time, since each may take much memory.
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace fleetpulse::pipeline
