#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "models/share/pool.h"

namespace fleetpulse::share {

struct PoolState;

/// The advice for one waiting job.
struct Place {
  JobId job = 0;
  Reason reason{};
  bool starts_now = false;
  std::vector<JobId> preempts;  ///< Running jobs to stop, so that it can start now.
  /// For the first job that cannot start: when it should have its GPUs.
  std::optional<Time> reserved_for;
};

/// The waiting jobs in the order that they should start: all that should start now, and then
/// others until there are `at_least`. A scheduler that follows this is what `replay` simulates.
///
/// Jobs start in turn until one does not fit. Under fair share that one may preempt. If it still
/// must wait, fair share and backfill reserve GPUs for it, and start later jobs that will have
/// ended, or be preemptible, by then.
std::vector<Place> advise(Policy policy, const Pool& pool, const Terms& terms,
                          std::size_t at_least = 0);

/// The same advice, carried out on `pool`. It looks only at the jobs that it moves or lists, at the
/// first in each team's line, and at the running jobs that could make room.
std::vector<Place> schedule(PoolState& pool, const Terms& terms, std::size_t at_least = 0);

/// Whether the job is past its minimum runtime and its team is over budget.
inline bool is_preemptible(const Running& job, std::span<const Standing> standings, Time now) {
  return job.protected_until <= now && standings[job.team].is_over_budget;
}

/// The running jobs that are past their minimum runtime and whose team is over budget, least
/// unsaved work first.
std::vector<const Running*> preemptible(const Pool& pool, const Terms& terms);

double unsaved_gpu_hours(double gpus, Time last_saved, Time now);

}  // namespace fleetpulse::share
