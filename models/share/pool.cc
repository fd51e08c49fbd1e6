#include "models/share/pool.h"

#include <algorithm>
#include <string>

#include "models/hardware.h"

namespace fleetpulse::share {

Duration protection_of(const PendingJob& job) {
  return std::max(job.min_runtime, Duration{1});
}

RunningJob as_started(const PendingJob& job, Time now) {
  return {.id = job.id,
          .team = job.team,
          .gpus = job.gpus,
          .expected_end = now + job.expected,
          .protected_until = now + protection_of(job),
          .unsaved_since = now,
          .is_small_debug = job.is_small_debug};
}

bool is_blocking(std::string_view wait_reason) {
  // Slurm gives "Nodes required for job are ..." instead of Resources when some of the job's nodes
  // are out of service.
  constexpr auto kWaitsForGpus = names("none", "priority", "resources", "prolog", "cleaning",
                                       "scheddefer", "unschedulable", "nodes required for job are");
  const std::string reason = fold_case(wait_reason.substr(wait_reason.starts_with('(') ? 1 : 0));
  return !reason.empty() && std::ranges::none_of(kWaitsForGpus, [&](std::string_view start) {
    return reason.starts_with(start);
  });
}

Duration limit_of(const Descriptors& job, const Rules& rules) {
  const double most_s = to_seconds(rules.default_time_limit);
  return from_seconds(std::min(job.time_limit_s.value_or(most_s), most_s));
}

Duration within_limit(double runtime_s, const Descriptors& job, const Rules& rules) {
  return from_seconds(std::min(runtime_s, to_seconds(limit_of(job, rules))));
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
