#pragma once

#include <cstdint>

#include "base/time.h"
#include "simulator/truth.h"

namespace fleetpulse::simulator {

/// Books the GPU time of one job, or of a run's chain of jobs, as its trainer spends it.
class Account {
 public:
  void open_attempt(Time now, std::int64_t gpus);
  /// The run goes on under a new job id, which has reported nothing yet.
  void change_job();

  /// The training loop began, from the last checkpoint.
  void resumed(Time now);
  /// Steps were done. Of the time since the last mark, `stall` was spent stuck, and
  /// `degraded_gpu_hours` went to a replica that was out.
  void trained(Time now, Duration stall, double degraded_gpu_hours);
  void checkpointed(Duration blocked);
  void paused(Duration blocked);

  /// Adds the attempt to `truth`.
  void close_attempt(Time now, bool completed, bool interrupted, ClusterTruth& truth);

 private:
  double gpu_hours(Duration duration) const { return gpus_ * to_hours(duration); }
  /// Books time in which the trainer said that it was blocked.
  void block(Bucket bucket, Duration blocked);
  /// Returns the GPU-hours not yet booked, for the caller to book.
  double take_until(Time now);
  void lose_unsaved();

  double gpus_ = 0;
  Time started_;
  Time booked_until_;
  EnumMap<Bucket, double> gpu_hours_;  ///< Of this attempt.
  double unsaved_gpu_hours_ = 0;       ///< Productive so far, but past the last checkpoint.
  bool attempt_has_marks_ = false;
  bool job_has_marks_ = false;
  bool job_has_checkpoint_ = false;
};

}  // namespace fleetpulse::simulator
