#pragma once

#include <condition_variable>
#include <stop_token>

#include "base/threads/mutex.h"
#include "base/time.h"

namespace fleetpulse {

/// How long to wait after a failure before trying again.
inline constexpr Duration kRetryPause{2000};

/// Sleeps for `length`, or until a stop is requested.
inline void pause(const std::stop_token& stop, Duration length = kRetryPause) {
  Mutex mutex;
  const Lock lock(mutex);
  std::condition_variable_any().wait_for(mutex, stop, length, [] { return false; });
}

}  // namespace fleetpulse
