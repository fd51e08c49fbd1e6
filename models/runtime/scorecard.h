#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "models/runtime/distribution.h"

namespace fleetpulse::runtime {

/// How long an attempt ran, beside what was predicted at its submission.
struct Outcome {
  double actual_s = 0;
  double gpus = 0;
  std::optional<Quantiles> predicted_s;
  std::optional<double> safe_limit_s;
  std::optional<double> limit_s;
  std::optional<double> last_two_s;
  int finishes_predicted = 0;    ///< How often its end was predicted while it ran.
  int finishes_in_interval = 0;  ///< How many of those had it from P10 to P90.
};

/// How the bounds held for the attempts of one class.
struct ClassCoverage {
  std::int64_t up_to = 0;  ///< In GPUs, or in minutes of P50.
  std::size_t attempts = 0;
  double under_p90 = 0;
  double under_safe_limit = 0;
  std::optional<double> median_safe_limit_ratio;  ///< The safe limit over the runtime.
};

/// Accuracy is the mean of the lesser of prediction and outcome over the greater. A missing
/// prediction scores 0 and covers nothing.
struct Scorecard {
  std::size_t attempts = 0;
  double accuracy = 0;
  double last_two_accuracy = 0;
  std::optional<double> user_limit_accuracy;  ///< Nothing if no attempt had a limit.
  double under_p10 = 0;
  double under_p50 = 0;
  double under_p90 = 0;
  double under_safe_limit = 0;
  std::optional<double> gpu_hours_under_safe_limit;  ///< Nothing if no attempt had GPUs.
  std::optional<double> median_safe_limit_ratio;     ///< The safe limit over the runtime.
  std::optional<double> finish_interval_coverage;    ///< Nothing if no finish was predicted.
  std::vector<ClassCoverage> by_size;                ///< Smallest first.
  std::vector<ClassCoverage> by_predicted_length;
};

/// Nothing for no outcomes.
std::optional<Scorecard> summarize(std::span<const Outcome> outcomes);

}  // namespace fleetpulse::runtime
