#include "models/share/pool.h"

#include <algorithm>

namespace fleetpulse::share {

Running as_started(const Waiting& job, Time now) {
  return {.id = job.id,
          .team = job.team,
          .gpus = job.gpus,
          .expected_end = now + job.expected,
          .protected_until = now + std::max(job.min_runtime, Duration{1}),
          .unsaved_since = now,
          .is_small_debug = job.is_small_debug};
}

Duration limit_of(const Descriptors& job, const Rules& rules) {
  const double most_s = to_seconds(rules.default_time_limit);
  return from_seconds(std::min(job.time_limit_s.value_or(most_s), most_s));
}

Duration min_runtime_of(const Descriptors& job, const ShareSettings& settings) {
  const double most_s = to_seconds(settings.max_min_runtime);
  return from_seconds(std::min(job.min_runtime_s.value_or(most_s), most_s));
}

bool is_small_debug(const Descriptors& job, const ShareSettings& settings) {
  return job.kind == "debug" && job.gpus <= settings.debug_max_gpus &&
         job.time_limit_s <= to_seconds(settings.debug_max_runtime);
}

}  // namespace fleetpulse::share
