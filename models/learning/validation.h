#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "models/learning/key.h"
#include "models/learning/statistics.h"

// Judging a model on what it has not seen.

namespace fleetpulse::learning {

/// Calls `score(held_out)` for up to `max_folds` folds that deal the rows' `groups` out evenly,
/// until `enough` rows have been held out.
template <class Score>
void for_each_fold(std::span<const Key> groups, std::size_t max_folds, std::size_t enough,
                   Score score) {
  std::map<Key, std::size_t> fold_of;
  for (const Key group : groups) {
    fold_of[combine(0, group)];
  }
  std::size_t dealt = 0;
  for (auto& [group, fold] : fold_of) {
    fold = dealt++ % max_folds;
  }
  const std::size_t folds = dealt < 2 ? 0 : std::min(dealt, max_folds);
  for (std::size_t fold = 0, scored = 0; fold < folds && scored < enough; ++fold) {
    std::vector<bool> held_out(groups.size());
    for (std::size_t index = 0; index < groups.size(); ++index) {
      held_out[index] = fold_of[combine(0, groups[index])] == fold;
    }
    scored += static_cast<std::size_t>(std::count(held_out.begin(), held_out.end(), true));
    score(held_out);
  }
}

inline constexpr std::size_t kLeastTrial = 30;

/// How many of the `unseen` newest rows a trial holds out; 0 if they are too few to judge by. The
/// challenger gets the other half, or it would have nothing new to show.
constexpr std::size_t trial_size(std::size_t unseen) {
  constexpr std::size_t kMost = 2000;
  return unseen / 2 < kLeastTrial ? 0 : std::min(unseen / 2, kMost);
}

/// Whether a challenger's relative errors exceed the incumbent's on the same rows by more than two
/// standard errors. Errors are capped, so that no one row decides it.
inline bool is_worse(std::span<const double> challenger, std::span<const double> incumbent) {
  constexpr double kNegligible = 0.002;
  double sum = 0;
  double squares = 0;
  for (std::size_t index = 0; index < challenger.size(); ++index) {
    const double difference = std::min(1.0, challenger[index]) - std::min(1.0, incumbent[index]);
    sum += difference;
    squares += square(difference);
  }
  const auto count = static_cast<double>(challenger.size());
  const double variance = std::max(0.0, squares / count - square(sum / count));
  return sum / count > std::max(kNegligible, 2 * std::sqrt(variance / count));
}

}  // namespace fleetpulse::learning
