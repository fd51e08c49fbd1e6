#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "models/learning/boosted_trees.h"

namespace fleetpulse::learning {

/// Gives one value a row, from the first `rounds` trees. Any number of threads may call it.
using TreeWalker = std::function<std::vector<float>(const Table& inputs, int rounds)>;

/// Predicts exactly as XGBoost does, but 5 to 20 times as fast on the 1 to 24 rows of a look-up,
/// since a call into XGBoost has a high fixed cost. `model` is in UBJSON, starts from zero, and has
/// shallow trees with numerical splits. Throws std::runtime_error.
TreeWalker make_tree_walker(std::string_view model);

}  // namespace fleetpulse::learning
