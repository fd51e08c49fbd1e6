#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/threads/cpu_time.h"
#include "base/time.h"

namespace fleetpulse::predict {

inline Time wall_time() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

/// When to retrain: soon after samples change, and less often the longer they keep changing, until
/// training takes a twentieth of one core.
class Schedule {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::seconds kQuiet{2};      ///< Lets an import finish first.
  static constexpr std::chrono::seconds kPatience{10};  ///< With samples that never go quiet.
  static constexpr std::chrono::seconds kRetry{60};
  static constexpr int kMaxRestPerWork = 19;
  static constexpr int kRestPerWorkOnDrift = 2;

  void note_change(Clock::time_point now) {
    first_change_ = first_change_.value_or(now);
    last_change_ = now;
  }

  /// Predictions have gone wrong, so the rest after the last training is cut short.
  void note_drift() { rest_per_work_ = std::min(rest_per_work_, kRestPerWorkOnDrift); }

  bool is_due(Clock::time_point now) const {
    return first_change_ && now >= rested_from_ + last_work_ * rest_per_work_ &&
           (now >= last_change_ + kQuiet || now >= *first_change_ + kPatience);
  }

  /// Changes from here on call for another training.
  void note_start() { first_change_.reset(); }

  void note_end(Clock::time_point now, Clock::duration work, bool ok) {
    rested_from_ = ok ? now : now + kRetry;
    last_work_ = work;
    rest_per_work_ = std::clamp(2 * rest_per_work_, 1, kMaxRestPerWork);
    if (!ok) {
      note_change(now);
    }
  }

 private:
  std::optional<Clock::time_point> first_change_;
  Clock::time_point last_change_;
  Clock::time_point rested_from_ = Clock::time_point::min();
  Clock::duration last_work_{};
  int rest_per_work_ = 0;
};

/// Does some work again, on a Schedule, whenever a count of events has moved or the work failed.
class ChangeWatch {
 public:
  /// `work` returns whether it succeeded.
  template <class Work>
  void work_if_due(std::int64_t count, Work work,
                   Schedule::Clock::time_point now = Schedule::Clock::now()) {
    if (std::exchange(count_, count) != count) {
      schedule_.note_change(now);
    }
    if (schedule_.is_due(now)) {
      schedule_.note_start();
      const auto began = Schedule::Clock::now();
      const auto before = thread_cpu_time();
      const bool ok = work();
      schedule_.note_end(now + (Schedule::Clock::now() - began), thread_cpu_time() - before, ok);
    }
  }

 private:
  std::int64_t count_ = 0;
  Schedule schedule_;
};

}  // namespace fleetpulse::predict
