#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>

#include "base/http/problem.h"
#include "base/threads/mutex.h"

namespace fleetpulse::service {

/// Lets a few answers be worked out at once, in order of arrival. An answer that is sent in parts
/// goes at its client's pace, so it gives up its turn and keeps only its thread.
class Turns {
 public:
  static constexpr std::size_t kAtOnce = 2;
  static constexpr std::size_t kMaxLongAnswers = 4;
  static constexpr std::size_t kThreads = kAtOnce + kMaxLongAnswers;

  class Turn {
   public:
    /// Waits for the turn.
    explicit Turn(Turns& turns) : turns_(turns) {
      const Lock lock(turns_.mutex_);
      for (const std::uint64_t ticket = turns_.begun_++; ticket >= turns_.ended_ + kAtOnce;) {
        turns_.turn_ended_.wait(turns_.mutex_);
      }
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    ~Turn() {
      const Lock lock(turns_.mutex_);
      if (is_long_) {
        --turns_.long_answers_;
      } else {
        ++turns_.ended_;
        turns_.turn_ended_.notify_all();
      }
    }

    /// Call it before sending a part. Throws a 503 Problem if too many answers are being sent so.
    void go_on_as_long_answer() {
      const Lock lock(turns_.mutex_);
      if (is_long_) {
        return;
      }
      if (turns_.long_answers_ == kMaxLongAnswers) {
        throw http::Problem(http::kUnavailable, "too many long answers are being sent; try again");
      }
      is_long_ = true;
      ++turns_.long_answers_;
      ++turns_.ended_;
      turns_.turn_ended_.notify_all();
    }

   private:
    Turns& turns_;
    bool is_long_ = false;
  };

 private:
  Mutex mutex_;
  std::condition_variable_any turn_ended_;
  std::uint64_t begun_ GUARDED_BY(mutex_) = 0;
  std::uint64_t ended_ GUARDED_BY(mutex_) = 0;
  std::size_t long_answers_ GUARDED_BY(mutex_) = 0;
};

}  // namespace fleetpulse::service
