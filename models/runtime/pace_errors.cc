#include "models/runtime/pace_errors.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/statistics.h"
#include "models/runtime/calibration.h"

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

std::vector<double> errors_of(std::span<const Milestone> marks) {
  std::vector<double> errors;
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
  return errors;
}

}  // namespace

PaceErrors::PaceErrors(std::span<const std::vector<Milestone>> trainings) {
  std::map<int, std::vector<double>> errors;
  std::map<int, std::size_t> counts;
  for (const std::vector<Milestone>& marks : trainings) {
    if (const std::vector its = errors_of(marks); !its.empty()) {
      const int length_class = length_class_of(marks.back().time_s - marks.front().time_s);
      std::ranges::copy(its, std::back_inserter(errors[length_class]));
      ++counts[length_class];
    }
  }
  for (const auto& [length_class, all] : errors) {
    if (counts[length_class] >= kLeastTrainings) {
      by_length_[length_class] = {quantile(all, 0.1), quantile(all, 0.5), quantile(all, 0.9)};
    }
  }
}

Quantiles PaceErrors::steady_left_s(const Progress& progress) const {
  constexpr Quantiles kNormal{-1.2816, 0, 1.2816};
  const double left_s = progress.left_at_pace_s();
  const auto learned = by_length_.find(length_class_of(progress.elapsed_s + left_s));
  const Quantiles errors = learned == by_length_.end() ? kNormal : learned->second;
  const auto at = [&](double error) {
    return left_s * std::exp(error * assumed_log_deviation(progress));
  };
  return {at(errors.p10), at(errors.p50), at(errors.p90)};
}

}  // namespace fleetpulse::runtime
