#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "models/share/pool.h"
#include "models/share/trace.h"
#include "models/site.h"

namespace fleetpulse::share {

/// One start of a job on the replayed cluster, until it finishes or is preempted.
struct ReplayedAttempt {
  JobId job;  ///< A position in the trace.
  Time waited_since;
  TimeRange ran;
  bool was_preempted = false;
};

struct Replay {
  std::vector<ReplayedAttempt>
      attempts;        ///< In order of their ends. A job larger than the cluster has none.
  TimeRange measured;  ///< From the first submission. The figures below cover this range.
  double capacity_gpu_hours = 0;
  double lost_gpu_hours = 0;    ///< Done again after a preemption, or spent on starting again.
  std::vector<Balance> totals;  ///< By team.
};

/// Runs `trace`, which is in order of submission and not empty, on GPUs of one kind. It calls
/// `schedule` whenever a job arrives, ends or outlives its minimum runtime, and every hour, until
/// every job has finished.
///
/// A job saves its work at its minimum runtime, and then at the site's assumed checkpoint interval.
/// Preempted, it goes to the back of the queue, and later pays the assumed startup.
Replay replay(std::span<const TraceJob> trace, Policy policy, const ClusterSize& size,
              const BudgetTree& tree, const Site& site, Time measure_until = kDistantFuture);

/// Decides which pool each job goes to.
class Dispatcher {
 public:
  virtual ~Dispatcher() = default;

  /// Returns a pool that can hold the job, and may first change the job's entry in the trace.
  /// `spare_gpus` is each pool's free GPUs less those that are waited for.
  virtual std::size_t dispatch(JobId job, std::span<const double> spare_gpus) = 0;

  /// Called in order of time, and before any later job is dispatched.
  virtual void note_finish(JobId job, Time now) = 0;
};

/// As `replay`, on several pools. Each has a queue and a scheduler of its own.
Replay replay_on_pools(std::span<const TraceJob> trace, Policy policy,
                       std::span<const ClusterSize> pools, Dispatcher& dispatcher,
                       const BudgetTree& tree, const Site& site, Time measure_until);

}  // namespace fleetpulse::share
