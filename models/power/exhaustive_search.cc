#include <algorithm>
#include <functional>
#include <numeric>

#include "models/power/layout.h"

namespace fleetpulse::power {
namespace {

/// How many boards the search evaluates before it gives up: about half a second's work.
constexpr std::int64_t kMaxExhaustiveWork = 100'000'000;
/// With more racks the search would not finish, and would only ever vary the smallest.
constexpr std::size_t kMaxRacks = 64;

/// Branch and bound: takes every rack off its board, and places them again, the largest first. A
/// branch is pruned once its cost is no better than the best known.
class ExhaustiveSearch {
 public:
  explicit ExhaustiveSearch(Layout& best)
      : problem_{best.problem()},
        layout_{problem_},
        best_{best},
        best_cost_{best.cost()},
        order_(problem_.racks.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, std::greater{},
                             [&](std::size_t rack) { return problem_.racks[rack].watts; });
    for (const std::size_t rack : order_) {
      layout_.put(rack, Layout::kNowhere);
    }
  }

  bool run() {
    if (order_.size() > kMaxRacks) {
      return !layout_.cost().is_better_than(best_cost_);
    }
    place_from(0);
    return work_ < kMaxExhaustiveWork;
  }

 private:
  void place_from(std::size_t depth) {  // NOLINT(misc-no-recursion): at most kMaxRacks deep
    work_ += std::ssize(problem_.boards);
    const Cost cost = layout_.cost();
    if (work_ >= kMaxExhaustiveWork || !cost.is_better_than(best_cost_)) {
      return;
    }
    if (depth == order_.size()) {
      best_ = layout_;
      best_cost_ = cost;
      return;
    }
    const MovableRack& rack = problem_.racks[order_[depth]];
    const std::size_t choices = layout_.moves() == problem_.max_moves ? 1 : problem_.boards.size();
    for (std::size_t offset = 0; offset < choices; ++offset) {
      const std::size_t board = (rack.board + offset) % problem_.boards.size();
      if (layout_.may_be_on(order_[depth], board) && layout_.can_take(board, rack.watts, 1)) {
        layout_.put(order_[depth], board);
        place_from(depth + 1);
        layout_.put(order_[depth], Layout::kNowhere);
      }
    }
  }

  const PlanProblem& problem_;
  Layout layout_;
  Layout& best_;
  Cost best_cost_;
  std::vector<std::size_t> order_;
  std::int64_t work_ = 0;
};

}  // namespace

bool search_exhaustively(Layout& best) {
  return ExhaustiveSearch{best}.run();
}

}  // namespace fleetpulse::power
