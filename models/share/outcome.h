#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/share/replay.h"
#include "models/share/statement.h"

namespace fleetpulse::share {

/// What a replay came to, worked out from its stints and not taken on the policy's word.
struct Outcome {
  TimeRange measured;
  Time finished;
  std::int64_t jobs = 0;
  std::int64_t unfinished_jobs = 0;
  std::int64_t preemptions = 0;
  std::int64_t preemptions_within_min_runtime = 0;
  /// For each job, from submission to finish over its runtime, which counts as 10 s at least.
  std::vector<double> slowdowns;
  /// The longest that a job waited with no older job of its team before it: the test of starvation.
  Duration longest_wait_at_front{0};
  Statement statement;  ///< Its waits are those before each job's first start.

  // Of the time that was measured.
  double capacity_gpu_hours = 0;
  double demand_gpu_hours = 0;
  double lost_gpu_hours = 0;
};

Outcome outcome_of(const Replay& replay, std::span<const TraceJob> trace, const BudgetTree& tree,
                   const ShareSettings& settings);

}  // namespace fleetpulse::share
