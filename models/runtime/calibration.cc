#include "models/runtime/calibration.h"

#include <algorithm>
#include <cmath>

namespace fleetpulse::runtime {

int size_class_of(double gpus) {
  return static_cast<int>(std::ceil(std::log2(std::max(1.0, gpus)) / 2));
}

double AdaptiveLevel::offset_of(int size_class) const {
  const auto own = by_size_.find(size_class);
  return fleet_.log_odds + (own == by_size_.end() ? 0 : own->second.log_odds);
}

double AdaptiveLevel::level(int size_class, double caution) const {
  return 1 / (1 + (1 - target_) / target_ * std::exp(-offset_of(size_class) - caution));
}

// Steps start long, so that a young fleet is soon calibrated. They then shorten, so that one burst
// of jobs that all overrun does not inflate the bounds of all that follow.
void AdaptiveLevel::learn(int size_class, bool was_covered) {
  constexpr double kLeastStep = 0.01;
  constexpr double kSettledOutcomes = 25;
  constexpr double kMaxOffset = 6;  // A target that cannot be met must not wind the offset up.
  const double error = target_ - (was_covered ? 1 : 0);
  if (offset_of(size_class) * std::copysign(1, error) > kMaxOffset) {
    return;
  }
  for (Offset* offset : {&fleet_, &by_size_[size_class]}) {
    const double step = 1 / std::sqrt(kSettledOutcomes + offset->outcomes++);
    offset->log_odds += error * std::max(kLeastStep, step);
  }
}

}  // namespace fleetpulse::runtime
