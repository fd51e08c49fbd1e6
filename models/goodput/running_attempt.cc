#include "models/goodput/running_attempt.h"

#include <algorithm>

namespace fleetpulse::goodput {

Time RunningAttempt::silent_from(const Rules& rules) const {
  const Attempt& attempt = account->attempt;
  if (attempt.has_marks()) {
    return last_event + rules.silence_limit;
  }
  const auto& limit_s = attempt.descriptors.time_limit_s;
  return std::max(last_event,
                  attempt.start + (limit_s ? from_seconds(*limit_s) : rules.default_time_limit));
}

Time RunningAttempt::accrues_until(Time now, const Rules& rules) const {
  return std::clamp(now, last_event, silent_from(rules));
}

std::vector<Slice> RunningAttempt::tail(Time now, const Rules& rules) const {
  const Time until = accrues_until(now, rules);
  if (!account->attempt.has_marks()) {
    return {{account->attempt.start, until, Part::kTail}};
  }
  std::vector<Slice> slices = slicer.tail(until, rules).slices;
  return slicer.has_pace() ? slices : not_training(std::move(slices));
}

}  // namespace fleetpulse::goodput
