#include "models/runtime/calibration.h"

#include <algorithm>
#include <cmath>

#include "base/time.h"

namespace fleetpulse::runtime {

int size_class_of(double gpus) {
  return static_cast<int>(std::ceil(std::log2(std::max(1.0, gpus)) / 2));
}

int length_class_of(double seconds) {
  return size_class_of(seconds / to_seconds(kMinute));
}

double AdaptiveLevel::offset_of(const Stratum& stratum) const {
  const auto in = [](const std::map<int, Offset>& offsets, int own) {
    const auto found = offsets.find(own);
    return found == offsets.end() ? 0 : found->second.log_odds;
  };
  return fleet_.log_odds + in(by_size_, stratum.size_class) + in(by_length_, stratum.length_class);
}

double AdaptiveLevel::target_plus(double log_odds) const {
  return 1 / (1 + (1 - target_) / target_ * std::exp(-log_odds));
}

double AdaptiveLevel::level(const Stratum& stratum) const {
  return target_plus(stratum.caution + offset_of(stratum));
}

// Steps start long, so that a young fleet is soon calibrated. They then shorten, so that one burst
// of jobs that all overrun does not inflate the bounds of all that follow.
void AdaptiveLevel::learn(const Stratum& stratum, bool was_covered) {
  constexpr double kLeastStep = 0.01;
  constexpr double kSettledOutcomes = 25;
  constexpr double kMaxOffset = 6;  // A target that cannot be met must not wind the offset up.
  const double error = target_plus(stratum.caution) - (was_covered ? 1 : 0);
  if (offset_of(stratum) * std::copysign(1, error) > kMaxOffset) {
    return;
  }
  for (Offset* offset :
       {&fleet_, &by_size_[stratum.size_class], &by_length_[stratum.length_class]}) {
    const double step = 1 / std::sqrt(kSettledOutcomes + offset->outcomes++);
    offset->log_odds += error * std::max(kLeastStep, step);
  }
}

}  // namespace fleetpulse::runtime
