#pragma once

#include <string_view>

#include "models/reliability/goodput_forecast.h"
#include "models/runtime/distribution.h"

// From a known amount of work to the time that it takes on a machine that interrupts it.

namespace fleetpulse::runtime {

/// What a fleet adds to the time that steady training would take. By default, nothing.
struct Overhead {
  double steady_goodput = 1;  ///< Without interruptions: start-up, checkpoints and pauses.
  double interruptions_per_s = 0;
  double interruption_cost_s = 0;  ///< Lost work, recovery and the next start-up, on average.

  /// Splits a job's expected goodput into the steady part and the interruptions'.
  static Overhead of(const reliability::GoodputForecast& forecast, std::string_view cluster,
                     std::string_view canonical_hardware, double gpus);
};

/// The time on the machine, over all attempts, for work that takes `steady_s` at the steady rate.
Quantiles runtime_of_work(const Quantiles& steady_s, const Overhead& overhead);

/// A time limit that such work stays within 95 times in 100.
double safe_limit_of_work(const Quantiles& steady_s, const Overhead& overhead);

/// The time on the machine that a running job has left, where `steady_s` has its checkpoints and
/// pauses. The interval narrows as there is less time in which to be interrupted.
Quantiles time_left(const Quantiles& steady_s, const Overhead& overhead);

}  // namespace fleetpulse::runtime
