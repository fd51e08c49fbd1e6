#pragma once

// A trial compares the serving model (the incumbent) with a new one (the challenger), on the newest
// samples, which neither was trained on.

#include <cstddef>
#include <span>

namespace fleetpulse::prediction {

inline constexpr std::size_t kMinTrialRows = 30;

/// How many of the newest samples a trial holds out, if `unseen` are new to the incumbent; 0 if
/// those are too few. The challenger trains on the other half, or else it would know nothing new.
std::size_t trial_size(std::size_t unseen);

struct Trial {
  std::size_t rows = 0;  ///< 0 if there was no trial.
  /// Medians of the relative errors.
  double challenger_error = 0;
  double incumbent_error = 0;
  bool challenger_is_worse = false;  ///< By more than two standard errors.
};

/// Takes both models' relative errors on the same rows, of which there is at least one.
Trial compare_errors(std::span<const double> challenger, std::span<const double> incumbent);

}  // namespace fleetpulse::prediction
