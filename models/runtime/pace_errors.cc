#include "models/runtime/pace_errors.h"

#include <cmath>

#include "base/statistics.h"

namespace fleetpulse::runtime {
namespace {

constexpr std::size_t kLeastTrainings = 20;
/// A longer training is asked about more often, but one must not drown out the rest.
constexpr std::size_t kMostProbesOfTraining = 100;

/// A pace drifts by a few percent, and one measured over less than a checkpoint interval or so may
/// have missed the overheads.
double assumed_log_deviation(const Progress& progress) {
  constexpr double kDrift = 0.02;
  constexpr double kInitialDeviation = 0.15;
  constexpr double kSettlingS = 600;
  return std::hypot(kDrift, kInitialDeviation / std::sqrt(1 + progress.elapsed_s / kSettlingS));
}

}  // namespace

PaceErrors::PaceErrors(std::span<const std::vector<Milestone>> trainings) {
  std::vector<double> errors;
  std::size_t probed = 0;
  for (const std::vector<Milestone>& marks : trainings) {
    probed += marks.size() > 2 ? 1 : 0;
    const std::size_t stride = 1 + marks.size() / kMostProbesOfTraining;
    for (std::size_t index = 1 + stride / 2; index + 1 < marks.size(); index += stride) {
      const Milestone at = marks[index];
      const Progress progress{static_cast<double>(at.step - marks.front().step),
                              at.time_s - marks.front().time_s,
                              static_cast<double>(marks.back().step - at.step)};
      const double error = std::log((marks.back().time_s - at.time_s) / progress.left_at_pace_s());
      if (std::isfinite(error)) {
        errors.push_back(error / assumed_log_deviation(progress));
      }
    }
  }
  if (probed >= kLeastTrainings && !errors.empty()) {
    errors_ = {quantile(errors, 0.1), quantile(errors, 0.5), quantile(errors, 0.9)};
  }
}

Quantiles PaceErrors::steady_left_s(const Progress& progress) const {
  const auto at = [&](double error) {
    return progress.left_at_pace_s() * std::exp(error * assumed_log_deviation(progress));
  };
  return {at(errors_.p10), at(errors_.p50), at(errors_.p90)};
}

}  // namespace fleetpulse::runtime
