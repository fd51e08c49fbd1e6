#pragma once

#include <deque>

#include "models/throughput/unit_model.h"

namespace fleetpulse::throughput {

/// What each situation's intervals are multiplied by, as a log.
using IntervalScales = EnumMap<Situation, double>;

/// How one prediction missed.
struct Miss {
  Situation situation{};
  double half_widths = 0;  ///< The error's size over the half-width of the unscaled interval.
};

/// Cross-validation cannot see a fleet move on to new models, scales and hardware. This follows the
/// errors of predictions that were really made ahead of time, and scales intervals until they hold
/// 80% of the latest. Not thread-safe.
class RecentMisses {
 public:
  void add(const Miss& miss);

  const IntervalScales& scales() const { return scales_; }

 private:
  EnumMap<Situation, std::deque<double>> half_widths_;
  IntervalScales scales_{};
};

}  // namespace fleetpulse::throughput
