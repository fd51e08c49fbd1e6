#pragma once

// A cluster's past jobs, as the input of a replay.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "events/descriptors.h"
#include "models/rules.h"
#include "models/runtime/attempt.h"
#include "models/runtime/distribution.h"
#include "models/share/budget_tree.h"
#include "models/share/cluster_size.h"
#include "models/share/pool.h"

namespace fleetpulse::share {

/// What a replayed scheduler is told of how long jobs will run. A prediction is one that could have
/// been made at the job's real submission, from the attempts of the trace that had ended.
enum class Runtimes : std::uint8_t { kLimit, kPredicted, kActual };

struct TraceJob {
  Descriptors descriptors;  ///< With `gpus`.
  Time submitted;
  Duration runtime{0};                ///< Its real runtime, which no policy is told.
  std::optional<Duration> predicted;  ///< The policy uses this in place of the limit.
  std::string name;                   ///< Empty for a job that a scenario added.
};

struct Trace {
  std::vector<TraceJob> jobs;  ///< In order of submission.
  /// From the first submission to the last submission or start. Where the cluster's size is not
  /// known, the most GPUs that the jobs held at once.
  ClusterSize size;
};

/// The most GPUs that these attempts held at once. Each has ended and has `gpus`.
double peak_gpus_of(std::span<const runtime::Attempt> attempts);

/// What `policy` is told of a predicted runtime: the P90, which backfill needs to be safe. Shortest
/// first gets the mean, rounded to a power of √2.
Duration predicted_for(Policy policy, const runtime::Quantiles& runtime_s, const Descriptors& job,
                       const Rules& rules);

/// Makes a job of each attempt. There is at least one, and each has ended and has `gpus`.
Trace make_trace(std::vector<runtime::Attempt> attempts, const std::optional<ClusterSize>& size,
                 Runtimes runtimes, Policy policy, const Rules& rules);

double gpu_hours_of(std::span<const TraceJob> trace);
TeamDemands demand_by_team(std::span<const TraceJob> trace);

}  // namespace fleetpulse::share

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::share::Runtimes> =
    names("limit", "predicted", "actual");
