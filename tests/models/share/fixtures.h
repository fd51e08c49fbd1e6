#pragma once

#include <chrono>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "models/share/budget_tree.h"

namespace fleetpulse::share {

inline constexpr Time kMarch{std::chrono::sys_days{std::chrono::year{2026} / 3 / 1}};

inline TeamId id_of(const BudgetTree& tree, std::string_view path) {
  for (TeamId team = kRoot; team < tree.size(); ++team) {
    if (tree[team].path == path) {
      return team;
    }
  }
  throw std::out_of_range(std::string{path});
}

/// A whole number from `least` to `most`.
inline int draw(std::mt19937& random, int least, int most) {
  return least + static_cast<int>(random() % static_cast<unsigned>(most - least + 1));
}

/// A path of up to three parts, from few enough names that paths meet.
inline std::string random_team(std::mt19937& random) {
  std::string path = std::to_string(draw(random, 0, 2));
  for (int depth = draw(random, 0, 2); depth > 0; --depth) {
    path += '/' + std::to_string(draw(random, 0, 2));
  }
  return path;
}

/// Some have no weight, and some begin in the first days of March.
inline std::vector<Budget> random_budgets(std::mt19937& random) {
  std::vector<Budget> budgets;
  for (int index = draw(random, 0, 8); index > 0; --index) {
    Budget& budget = budgets.emplace_back(Budget{.team = random_team(random)});
    if (draw(random, 0, 3) == 0) {
      budget.gpu_hours = draw(random, 0, 5000);
    } else {
      budget.weight = draw(random, 0, 4);
    }
    if (draw(random, 0, 3) == 0) {
      budget.from = kMarch + index * 5 * kHour;
    }
  }
  return budgets;
}

}  // namespace fleetpulse::share
