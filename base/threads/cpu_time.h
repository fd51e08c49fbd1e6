#pragma once

#include <chrono>
#include <ctime>

namespace fleetpulse {

/// Unlike the time that passes, this does not make work look slow on a busy machine.
inline std::chrono::nanoseconds thread_cpu_time() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

}  // namespace fleetpulse
