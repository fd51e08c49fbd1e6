#pragma once

// How well a running job's pace so far foretells the rest of its training.

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "models/runtime/distribution.h"

namespace fleetpulse::runtime {

/// How far a running job has come since it last started or resumed.
struct Progress {
  double steps_done = 0;  ///< Positive.
  double elapsed_s = 0;   ///< What those took, checkpoints and pauses included.
  double steps_left = 0;

  double left_at_pace_s() const { return steps_left * elapsed_s / steps_done; }
};

/// A step, and when it was reached.
struct Milestone {
  double time_s = 0;
  std::int64_t step = 0;
};

/// Learns from uninterrupted trainings how the time that was left compared with what their pace
/// implied. Until there are enough of about a job's length, a pace is assumed good to 2%, or 15% at
/// first.
class PaceErrors {
 public:
  PaceErrors() = default;
  /// Each training has its milestones in order of time.
  explicit PaceErrors(std::span<const std::vector<Milestone>> trainings);

  /// The time that is left if nothing interrupts the job.
  Quantiles steady_left_s(const Progress& progress) const;

 private:
  /// By class of length and by stage: the log of the outcome over the forecast, in assumed standard
  /// deviations.
  std::map<std::pair<int, int>, Quantiles> errors_;
};

}  // namespace fleetpulse::runtime
