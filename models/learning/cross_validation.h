#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "models/learning/key.h"

namespace fleetpulse::learning {

/// Grouped cross-validation. `groups` has the group of each row. Spreads the groups evenly over up
/// to `max_folds` folds, and calls `score(held_out)` for each fold until `enough` rows have been
/// held out.
template <class Score>
void for_each_fold(std::span<const Key> groups, std::size_t max_folds, std::size_t enough,
                   Score score) {
  std::map<Key, std::size_t> fold_of;
  for (const Key group : groups) {
    fold_of[combine(0, group)];
  }
  std::size_t assigned = 0;
  for (auto& [group, fold] : fold_of) {
    fold = assigned++ % max_folds;
  }
  const std::size_t folds = assigned < 2 ? 0 : std::min(assigned, max_folds);
  for (std::size_t fold = 0, scored = 0; fold < folds && scored < enough; ++fold) {
    std::vector<bool> held_out(groups.size());
    for (std::size_t index = 0; index < groups.size(); ++index) {
      held_out[index] = fold_of[combine(0, groups[index])] == fold;
    }
    scored += static_cast<std::size_t>(std::count(held_out.begin(), held_out.end(), true));
    score(held_out);
  }
}

}  // namespace fleetpulse::learning
