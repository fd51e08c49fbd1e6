#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "models/runtime/distribution.h"

namespace fleetpulse::pools {

/// How long a job waited, beside what was predicted at its submission.
struct Outcome {
  double actual_s = 0;
  runtime::Quantiles predicted_s;
  double recent_median_s = 0;  ///< Of the pool's last 20 waits for that size, or else for any.
};

/// Accuracy is the mean of the lesser of prediction and outcome over the greater, with anything
/// under a minute counted as a minute.
struct Scorecard {
  std::size_t attempts = 0;
  double accuracy = 0;
  double recent_median_accuracy = 0;
  double mean_error_s = 0;
  double recent_median_mean_error_s = 0;
  double under_p10 = 0;
  double under_p50 = 0;
  double under_p90 = 0;
};

/// Nothing for no outcomes.
std::optional<Scorecard> summarize(std::span<const Outcome> outcomes);

}  // namespace fleetpulse::pools
