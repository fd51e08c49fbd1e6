#pragma once

#include <optional>
#include <span>

#include "base/time.h"
#include "models/rules.h"

namespace fleetpulse::reliability {

/// A job that fails at random and goes back to its last checkpoint. `mtbf_s` and `write_s` are
/// positive; `restart_s` may be zero.
struct CheckpointedJob {
  double mtbf_s = 0;     ///< Of the whole job.
  double write_s = 0;    ///< How long a checkpoint blocks training.
  double restart_s = 0;  ///< From a failure until training goes on.

  /// The training time between checkpoints that wastes least (Daly 2006, higher order).
  double best_interval_s() const;

  /// The share of time spent on training that is kept. Failures strike during checkpoints and
  /// restarts too, so this holds even where they come more often than checkpoints.
  double goodput(double interval_s) const;

  /// What the job would save at the best interval, in place of `interval_s`.
  double saving_gpu_hours_per_day(double interval_s, double gpus) const;
};

/// A job whose times, where they are not given, are those that `rules` assume.
CheckpointedJob assumed_job(double mtbf_s, std::optional<double> write_s,
                            std::optional<double> restart_s, const Rules& rules);

/// The medians of a job's recent checkpoints.
struct CheckpointTiming {
  double interval_s = 0;  ///< Of training between two checkpoints.
  double write_s = 0;
};

/// `checkpoints` are the times that they blocked, latest first. Absent with fewer than two.
std::optional<CheckpointTiming> timing_of(std::span<const TimeRange> checkpoints);

}  // namespace fleetpulse::reliability
