#include "models/runtime/pace_errors.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/statistics.h"
#include "models/runtime/calibration.h"

namespace fleetpulse::runtime {
namespace {

constexpr std::size_t kLeastTrainings = 20;
/// A longer training is asked about more often, but one must not drown out the rest.
constexpr std::size_t kMostProbesOfTraining = 100;

/// A pace drifts by a few percent, and one measured over less than a checkpoint interval or so may
/// have missed the overheads. Near the end, one more checkpoint or one fewer counts for much.
double assumed_log_deviation(const Progress& progress) {
  constexpr double kDrift = 0.02;
  constexpr double kInitialDeviation = 0.15;
  constexpr double kSettlingS = 600;
  constexpr double kCheckpointS = 30;
  return std::hypot(kDrift, kInitialDeviation / std::sqrt(1 + progress.elapsed_s / kSettlingS),
                    std::log1p(kCheckpointS / std::max(1.0, progress.left_at_pace_s())));
}

/// The stage is the fifth of its steps that a training is in: a delay weighs more in a later one.
std::pair<int, int> length_and_stage_of(const Progress& progress) {
  constexpr int kStages = 5;
  const double done = progress.steps_done / (progress.steps_done + progress.steps_left);
  return {length_class_of(progress.elapsed_s + progress.left_at_pace_s()),
          std::min(static_cast<int>(kStages * done), kStages - 1)};
}

}  // namespace

PaceErrors::PaceErrors(std::span<const std::vector<Milestone>> trainings) {
  struct Seen {
    std::vector<double> errors;
    std::set<const Milestone*> trainings;
  };
  std::map<std::pair<int, int>, Seen> seen;
  for (const std::vector<Milestone>& marks : trainings) {
    const std::size_t stride = 1 + marks.size() / kMostProbesOfTraining;
    for (std::size_t index = 1 + stride / 2; index + 1 < marks.size(); index += stride) {
      const Milestone first = marks.front();
      const Milestone last = marks.back();
      const Milestone at = marks[index];
      const Progress progress{static_cast<double>(at.step - first.step), at.time_s - first.time_s,
                              static_cast<double>(last.step - at.step)};
      const double error = std::log((last.time_s - at.time_s) / progress.left_at_pace_s());
      if (progress.steps_done > 0 && std::isfinite(error)) {
        Seen& alike = seen[length_and_stage_of(progress)];
        alike.errors.push_back(error / assumed_log_deviation(progress));
        alike.trainings.insert(marks.data());
      }
    }
  }
  for (const auto& [key, alike] : seen) {
    if (const std::vector<double>& all = alike.errors; alike.trainings.size() >= kLeastTrainings) {
      errors_[key] = {quantile(all, 0.1), quantile(all, 0.5), quantile(all, 0.9)};
    }
  }
}

Quantiles PaceErrors::steady_left_s(const Progress& progress) const {
  constexpr Quantiles kNormal{-1.2816, 0, 1.2816};
  const double left_s = progress.left_at_pace_s();
  const auto learned = errors_.find(length_and_stage_of(progress));
  const Quantiles errors = learned == errors_.end() ? kNormal : learned->second;
  const auto at = [&](double error) {
    return left_s * std::exp(error * assumed_log_deviation(progress));
  };
  return {at(errors.p10), at(errors.p50), at(errors.p90)};
}

}  // namespace fleetpulse::runtime
