#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <unordered_map>

#include "base/threads/mutex.h"
#include "models/pools/load.h"

namespace fleetpulse::answers {

/// The jobs that look-ups have just sent to each pool, which its scheduler has not reported yet.
/// Any thread may use it.
class Promises {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::int64_t kLifetimeS = 10;

  void add(learning::Key pool, pools::Demand demand, Clock::time_point now);
  pools::Demand on(learning::Key pool, Clock::time_point now) const;

 private:
  struct Second {
    std::int64_t number = 0;
    pools::Demand demand;
  };

  mutable Mutex mutex_;
  std::unordered_map<learning::Key, std::array<Second, kLifetimeS>> by_pool_ GUARDED_BY(mutex_);
};

}  // namespace fleetpulse::answers
