#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/share/replay.h"
#include "models/share/team_report.h"

namespace fleetpulse::share {

/// The figures of a replay. They are worked out from its attempts, so they also check the policy.
struct Outcome {
  TimeRange measured;
  Time finished;
  std::int64_t jobs = 0;
  std::int64_t unfinished_jobs = 0;
  std::int64_t preemptions = 0;
  std::int64_t preemptions_within_min_runtime = 0;
  /// For each finished job: the time from submission to finish, over its runtime or 10 s if that is
  /// more.
  std::vector<double> slowdowns;
  /// The longest that a job waited at the head of its team's queue. A measure of starvation.
  Duration longest_wait_at_front{0};
  TeamReport by_team;  ///< Its waits are those before each job's first start.

  // Within `measured`.
  double capacity_gpu_hours = 0;
  double demand_gpu_hours = 0;
  double lost_gpu_hours = 0;
};

Outcome outcome_of(const Replay& replay, std::span<const TraceJob> trace, const BudgetTree& tree,
                   const ShareSettings& settings);

}  // namespace fleetpulse::share
