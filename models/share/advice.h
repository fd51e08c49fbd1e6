#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "models/share/pool.h"

namespace fleetpulse::share {

struct PoolState;

/// The advice for one waiting job.
struct Decision {
  JobId job;
  Reason reason{};
  bool starts_now = false;
  std::vector<JobId> preempts;  ///< Running jobs to stop, so that it can start now.
  /// For the first job that cannot start: when it should have its GPUs.
  std::optional<Time> reserved_for;
};

/// The waiting jobs in the order that they should start: all that should start now, and then
/// others until there are `at_least`. A scheduler that follows this is what `replay` simulates.
///
/// Jobs start in order until one does not fit. Under fair share that job may preempt others. If it
/// still must wait, fair share and backfill reserve GPUs for it, and start later jobs that will
/// have ended, or be preemptible, by the time of the reservation.
std::vector<Decision> advise(Policy policy, const Pool& pool, const SchedulingContext& context,
                             std::size_t at_least = 0);

/// As `advise`, but also starts and preempts the jobs in `pool`. Its cost does not grow with the
/// queue: it looks only at the jobs that it moves or lists, at the head of each team's queue, and
/// at the running jobs that could make room.
std::vector<Decision> schedule(PoolState& pool, const SchedulingContext& context,
                               std::size_t at_least = 0);

/// Whether the job is past its minimum runtime and its team is over budget.
inline bool is_preemptible(const RunningJob& job, std::span<const TeamStatus> statuses, Time now) {
  return job.protected_until <= now && statuses[job.team].is_over_budget;
}

/// The preemptible jobs, least unsaved work first.
std::vector<const RunningJob*> preemptible(const Pool& pool, const SchedulingContext& context);

double unsaved_gpu_hours(double gpus, Time last_saved, Time now);

}  // namespace fleetpulse::share
