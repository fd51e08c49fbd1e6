#include "models/power/plan.h"

#include <algorithm>
#include <utility>

#include "models/power/layout.h"

namespace fleetpulse::power {
namespace {

/// The best that could be reached if racks could be split. Load would then move until either the
/// headroom is evenly spread, or a board with no movable racks left is still the tightest.
Balance fractional_bound(const PlanProblem& problem, const Balance& before) {
  Layout bare{problem};
  for (std::size_t rack = 0; rack < problem.racks.size(); ++rack) {
    bare.put(rack, Layout::kNowhere);
  }
  const Balance unloaded = balance(bare.draws());
  Balance bound{.limit_watts = before.limit_watts, .load_watts = before.load_watts};
  double headroom_watts = before.limit_watts - before.load_watts;
  double gpus = 0;
  for (const Draw& board : bare.draws()) {
    if (!board.parent) {
      headroom_watts += std::max(board.load_watts - board.limit_watts, 0.0);
      gpus += board.gpus.value_or(0);
    }
  }
  double usable_watts = 0;
  if (unloaded.gpu_raise_watts) {
    bound.gpu_raise_watts = std::min(*unloaded.gpu_raise_watts, headroom_watts / gpus);
    usable_watts = *bound.gpu_raise_watts * gpus;
  } else if (unloaded.tightest) {
    const Draw& tightest = bare.draws()[*unloaded.tightest];
    usable_watts = (tightest.limit_watts / tightest.load_watts - 1) * before.load_watts;
  } else if (before.tightest) {
    usable_watts = headroom_watts;
  }
  bound.stranded_watts = std::max(headroom_watts - std::max(usable_watts, 0.0), 0.0);
  return bound;
}

/// Orders the moves to `goal` in steps after each of which every board is within its bounds.
class Sequencer {
 public:
  explicit Sequencer(const Layout& goal)
      : racks_{goal.problem().racks}, goal_{goal}, layout_{goal.problem()} {
    for (std::size_t rack = 0; rack < racks_.size(); ++rack) {
      if (goal.board_of(rack) != racks_[rack].board) {
        waiting_.push_back(rack);
      }
    }
  }

  std::vector<Move> run() && {
    for (std::size_t step = 1; !waiting_.empty(); ++step) {
      const std::size_t first = moves_.size();
      make(std::ranges::min_element(waiting_, {}, [&](std::size_t rack) { return rank(rack); }));
      // Any board that this move took past its bounds is within them at the goal, so one of its
      // racks has yet to leave. That move joins this step.
      for (auto next = blocking(); next != waiting_.end(); next = blocking()) {
        make(next);
      }
      const Balance after = balance(layout_.draws());
      for (Move& move : std::span(moves_).subspan(first)) {
        move.step = step;
        move.after = after;
      }
    }
    return std::move(moves_);
  }

 private:
  using Waiting = std::vector<std::size_t>::iterator;

  /// Moves that can be made alone come first, and of those, moves off the tightest board.
  std::pair<bool, double> rank(std::size_t rack) const {
    return {!layout_.can_take(goal_.board_of(rack), racks_[rack].watts, 1, racks_[rack].board),
            layout_.margin(racks_[rack].board)};
  }

  Waiting blocking() {
    return std::ranges::find_if(
        waiting_, [&](std::size_t rack) { return !layout_.can_take(racks_[rack].board, 0, 0); });
  }

  void make(Waiting rack) {
    moves_.push_back({.rack = *rack, .to = goal_.board_of(*rack)});
    layout_.put(*rack, goal_.board_of(*rack));
    waiting_.erase(rack);
  }

  const std::vector<MovableRack>& racks_;
  const Layout& goal_;
  Layout layout_;
  std::vector<std::size_t> waiting_;
  std::vector<Move> moves_;
};

}  // namespace

Plan plan(const PlanProblem& problem) {
  Layout best = search_locally(problem);
  Plan result{.is_optimal = search_exhaustively(best)};
  result.moves = Sequencer{best}.run();
  // Start from fresh sums, since the searches' have gathered rounding errors over millions of
  // moves.
  Layout moved{problem};
  result.before = balance(moved.draws());
  for (const Move& move : result.moves) {
    moved.put(move.rack, move.to);
  }
  result.boards_after = moved.draws();
  result.after = balance(result.boards_after);
  result.bound = fractional_bound(problem, result.before);
  // A plan that cannot relieve a board without GPUs leaves the others that much more.
  result.bound.gpu_raise_watts =
      std::max(result.bound.gpu_raise_watts, result.after.gpu_raise_watts);
  return result;
}

}  // namespace fleetpulse::power
