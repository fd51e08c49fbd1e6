#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "models/learning/boosted_trees.h"

namespace fleetpulse::learning {

/// Gives one value a row, from the first `rounds` trees. Any number of threads may call it.
using TreeWalker = std::function<std::vector<float>(const Table& inputs, int rounds)>;

/// Predicts exactly as XGBoost does, without its high fixed cost per call, which dominates on the
/// few rows of a look-up (see docs/performance.md). `model` is in UBJSON, starts from zero, and has
/// shallow trees with numerical splits. Throws std::runtime_error.
TreeWalker make_tree_walker(std::string_view model);

}  // namespace fleetpulse::learning
