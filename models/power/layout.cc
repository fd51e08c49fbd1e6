#include "models/power/layout.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace fleetpulse::power {
namespace {

constexpr double kInfinite = std::numeric_limits<double>::infinity();
constexpr double kRoundingWatts = 1e-4;

}  // namespace

bool Cost::is_better_than(const Cost& other) const {
  for (const auto watts : {&Cost::overload_watts, &Cost::penalty_watts}) {
    if (std::abs(this->*watts - other.*watts) > 10 * kRoundingWatts) {
      return this->*watts < other.*watts;
    }
  }
  return moves < other.moves;
}

Layout::Layout(const PlanProblem& problem)
    : problem_{&problem},
      gpus_known_{std::ranges::all_of(
          problem.boards, [](const PlanBoard& board) { return board.draw.gpus.has_value(); })} {
  for (const PlanBoard& board : problem.boards) {
    const Draw& draw = board.draw;
    draws_.push_back(draw);
    most_watts_.push_back(std::max(draw.limit_watts - board.spike_watts, draw.load_watts) +
                          kRoundingWatts);
    positions_.push_back(board.free_positions.value_or(std::ssize(problem.racks)));
    if (!draw.parent) {
      weights_ += gpus_known_ ? *draw.gpus : draw.load_watts;
      headroom_watts_ += draw.limit_watts - draw.load_watts;
    }
  }
  for (const MovableRack& rack : problem.racks) {
    board_of_.push_back(rack.board);
  }
}

void Layout::put(std::size_t rack, std::size_t board) {
  const double watts = problem_->racks[rack].watts;
  moves_ += static_cast<std::size_t>(extra_moves(rack, board));
  for (std::size_t from = board_of_[rack]; from != kNowhere; from = parent_of(from)) {
    draws_[from].load_watts -= watts;
    ++positions_[from];
  }
  for (std::size_t to = board; to != kNowhere; to = parent_of(to)) {
    draws_[to].load_watts += watts;
    --positions_[to];
  }
  board_of_[rack] = board;
}

double Layout::margin(std::size_t board, double watts) const {
  const Draw& draw = draws_[board];
  const double spare_watts = draw.limit_watts - draw.load_watts - watts;
  if (spare_watts < -kRoundingWatts) {
    return spare_watts;
  }
  const double weight = gpus_known_ ? *draw.gpus : draw.load_watts + watts;
  return weight > 0 ? std::max(spare_watts, 0.0) / weight : kInfinite;
}

Cost Layout::cost() const {
  Cost cost{.moves = moves_};
  double raise = problem_->enough_raise_watts.value_or(kInfinite);
  double top_overload_watts = 0;
  for (std::size_t board = 0; board < draws_.size(); ++board) {
    const double least_margin = margin(board);
    (draws_[board].parent ? cost.overload_watts : top_overload_watts) -=
        std::min(least_margin, 0.0);
    if (!gpus_known_ || draws_[board].gpus > 0) {
      raise = std::min(raise, std::max(least_margin, 0.0));
    }
  }
  top_overload_watts = std::max(top_overload_watts, -headroom_watts_);
  cost.overload_watts += top_overload_watts;
  const double usable_watts = weights_ > 0 ? raise * weights_ : 0;
  cost.penalty_watts = std::max(headroom_watts_ + top_overload_watts - usable_watts, 0.0) +
                       problem_->min_gain_watts * static_cast<double>(moves_);
  return cost;
}

}  // namespace fleetpulse::power
