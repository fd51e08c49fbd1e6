// Takes the place of models/learning/tree_walker.cc in fleetpulse_on_xgboost.

#include "tests/support/xgboost_walker.h"

namespace fleetpulse::learning {

TreeWalker make_tree_walker(std::string_view model) {
  return make_xgboost_walker(model);
}

}  // namespace fleetpulse::learning
