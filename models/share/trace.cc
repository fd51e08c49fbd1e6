#include "models/share/trace.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "models/runtime/predictor.h"
#include "models/share/period.h"

namespace fleetpulse::share {

double peak_gpus_of(std::span<const runtime::Attempt> attempts) {
  std::vector<std::pair<Time, double>> changes;
  double peak = 0;
  for (const runtime::Attempt& attempt : attempts) {
    changes.emplace_back(attempt.started, *attempt.descriptors.gpus);
    changes.emplace_back(*attempt.ended, -*attempt.descriptors.gpus);
    peak = std::max(peak, *attempt.descriptors.gpus);
  }
  std::ranges::sort(changes);  // At one instant, ends come before starts.
  double held = 0;
  for (const auto& [time, change] : changes) {
    held += change;
    peak = std::max(peak, held);
  }
  return peak;
}

// Ordering by the mean gives the least expected wait. Rounding makes ties of differences that are
// within a prediction's error, so that a batch of like jobs stays together in order of arrival.
// Scattered among other jobs, each large one would drain the cluster again.
Duration predicted_for(Policy policy, const runtime::Quantiles& runtime_s, const Descriptors& job,
                       const Rules& rules) {
  if (policy != Policy::kShortestFirst) {
    return within_limit(runtime_s.p90, job, rules);
  }
  // Swanson's rule for the mean of a skewed distribution.
  const Duration mean =
      within_limit(0.3 * runtime_s.p10 + 0.4 * runtime_s.p50 + 0.3 * runtime_s.p90, job, rules);
  return from_seconds(std::exp2(std::round(2 * std::log2(to_seconds(mean))) / 2));
}

Trace make_trace(std::vector<runtime::Attempt> attempts, const std::optional<ClusterSize>& size,
                 Runtimes runtimes, Policy policy, const Rules& rules) {
  // Ties are not broken by end, which would tell a policy which of two jobs is the shorter.
  std::ranges::sort(attempts, {}, [](const runtime::Attempt& attempt) {
    return std::tie(attempt.submitted, attempt.job, attempt.started);
  });
  const Time first = attempts.front().submitted;
  Time last = attempts.back().submitted;
  Trace trace;
  trace.jobs.reserve(attempts.size());
  for (const runtime::Attempt& attempt : attempts) {
    last = std::max(last, attempt.started);
    const Duration runtime = *attempt.ended - attempt.started;
    trace.jobs.push_back({attempt.descriptors, attempt.submitted, runtime,
                          runtimes == Runtimes::kActual ? std::optional{runtime} : std::nullopt,
                          attempt.job});
  }
  if (runtimes == Runtimes::kPredicted) {
    runtime::Predictor::replay(attempts, [&](std::size_t index, const auto& forecast) {
      if (forecast) {
        TraceJob& job = trace.jobs[index];
        job.predicted = predicted_for(policy, forecast->runtime_s, job.descriptors, rules);
      }
    });
  }
  trace.size =
      size ? ClusterSize{size->at(first),
                         {size->gpus_from.upper_bound(first), size->gpus_from.upper_bound(last)}}
           : ClusterSize{peak_gpus_of(attempts)};
  return trace;
}

double gpu_hours_of(std::span<const TraceJob> trace) {
  double gpu_hours = 0;
  for (const TraceJob& job : trace) {
    gpu_hours += *job.descriptors.gpus * to_hours(job.runtime);
  }
  return gpu_hours;
}

TeamDemands demand_by_team(std::span<const TraceJob> trace) {
  TeamDemands teams;
  for (const TraceJob& job : trace) {
    teams[job.descriptors.team] += gpu_hours_of({&job, 1});
  }
  return teams;
}

}  // namespace fleetpulse::share
