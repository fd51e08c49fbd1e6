#include "models/prediction/life_cycle.h"

#include <algorithm>
#include <utility>

namespace fleetpulse::prediction {

void LifeCycle::note_change(Instant now) {
  first_change_ = first_change_.value_or(now);
  last_change_ = now;
}

void LifeCycle::note_event_count(std::int64_t count, Instant now) {
  if (std::exchange(event_count_, count) != count) {
    note_change(now);
  }
}

void LifeCycle::note_drift() {
  constexpr int kRestPerCpuTimeOnDrift = 2;
  rest_per_cpu_time_ = std::min(rest_per_cpu_time_, kRestPerCpuTimeOnDrift);
}

bool LifeCycle::start_if_due(Instant now) {
  const bool is_due = first_change_ && now >= rest_began_ + last_cpu_time_ * rest_per_cpu_time_ &&
                      (now >= last_change_ + kQuiet || now >= *first_change_ + kMaxDelay);
  if (is_due) {
    first_change_.reset();
  }
  return is_due;
}

void LifeCycle::note_end(Instant now, std::chrono::nanoseconds cpu_time, bool ok) {
  constexpr int kMaxRestPerCpuTime = 19;
  rest_began_ = ok ? now : now + kRetry;
  last_cpu_time_ = cpu_time;
  rest_per_cpu_time_ = std::clamp(2 * rest_per_cpu_time_, 1, kMaxRestPerCpuTime);
  if (!ok) {
    note_change(now);
  }
}

void LifeCycle::count_training(bool ok) {
  ++counts_.trainings;
  counts_.failures += ok ? 0 : 1;
}

}  // namespace fleetpulse::prediction
