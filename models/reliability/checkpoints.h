#pragma once

namespace fleetpulse::reliability {

/// A job that fails at random and goes back to its last checkpoint. All three are positive, but
/// for `restart_s`, which may be zero.
struct CheckpointedJob {
  double mtbf_s = 0;     ///< Of the whole job.
  double write_s = 0;    ///< How long a checkpoint blocks training.
  double restart_s = 0;  ///< From a failure until training goes on.

  /// The training time between checkpoints that wastes least (Daly 2006, higher order).
  double best_interval_s() const;

  /// The share of time spent on training that is kept. Failures strike during checkpoints and
  /// restarts too, so this holds even where they come more often than checkpoints.
  double goodput(double interval_s) const;
};

}  // namespace fleetpulse::reliability
