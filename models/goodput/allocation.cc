#include "models/goodput/allocation.h"

#include <algorithm>
#include <ranges>

namespace fleetpulse::goodput {

GpuTime allocated_to(const Attempt& attempt, TimeRange range) {
  GpuTime allocated = 0;
  Time until = std::min(range.to, attempt.end_time());
  for (const Size& size : attempt.sizes | std::views::reverse) {
    if (const Time from = std::max(size.from, range.from); from < until) {
      allocated += gpu_time(size.gpus, until - from);
      until = from;
    }
  }
  return allocated;
}

}  // namespace fleetpulse::goodput
