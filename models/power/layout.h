#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "models/power/plan.h"

namespace fleetpulse::power {

/// What the planner minimises, most important first.
struct Cost {
  double overload_watts = 0;
  double penalty_watts = 0;  ///< Stranded power, and `min_gain_watts` for each move.
  std::size_t moves = 0;

  /// Watts that differ only by rounding count as equal.
  bool is_better_than(const Cost& other) const;
};

/// An assignment of a problem's racks to boards, at first the present one. The problem must outlive
/// it.
class Layout {
 public:
  static constexpr std::size_t kNowhere = SIZE_MAX;

  explicit Layout(const PlanProblem& problem);

  const PlanProblem& problem() const { return *problem_; }
  std::size_t board_of(std::size_t rack) const { return board_of_[rack]; }
  const std::vector<Draw>& draws() const { return draws_; }
  std::size_t moves() const { return moves_; }

  /// Puts the rack on `board`, or `kNowhere`, whether or not it fits.
  void put(std::size_t rack, std::size_t board);

  /// How `moves` would change if the rack were put on `board`: -1, 0 or 1.
  int extra_moves(std::size_t rack, std::size_t board) const {
    return (is_away(rack, board) ? 1 : 0) - (is_away(rack, board_of_[rack]) ? 1 : 0);
  }

  /// Whether `board` is `outer` or lies below it.
  bool is_within(std::size_t board, std::size_t outer) const {
    while (board != kNowhere && board != outer) {
      board = parent_of(board);
    }
    return board != kNowhere;
  }

  /// Whether the board and its ancestors have the power and positions for this much more. Load that
  /// comes `from` another board adds nothing to their common ancestors.
  bool can_take(std::size_t board, double watts, std::int64_t racks,
                std::size_t from = kNowhere) const {
    for (; board != kNowhere && !is_within(from, board); board = parent_of(board)) {
      if (draws_[board].load_watts + watts > most_watts_[board] || racks > positions_[board]) {
        return false;
      }
    }
    return true;
  }

  bool may_be_on(std::size_t rack, std::size_t board) const {
    return problem_->boards[board].takes_racks || !is_away(rack, board);
  }

  std::size_t parent_of(std::size_t board) const { return draws_[board].parent.value_or(kNowhere); }

  /// How many watts each of the board's GPUs could rise by, with `watts` more on the board.
  /// Infinite if it has no GPUs. For an overloaded board, the overload in watts, negated.
  double margin(std::size_t board, double watts = 0) const;

  /// While some racks are `kNowhere`, this is a lower bound for every way of placing them.
  Cost cost() const;

 private:
  bool is_away(std::size_t rack, std::size_t board) const {
    return board != kNowhere && board != problem_->racks[rack].board;
  }

  const PlanProblem* problem_;
  std::vector<std::size_t> board_of_;
  std::vector<Draw> draws_;
  std::vector<double> most_watts_;
  std::vector<std::int64_t> positions_;
  std::size_t moves_ = 0;

  bool gpus_known_;
  double weights_ = 0;  ///< The total of GPUs, or of load where GPUs are not known.
  double headroom_watts_ = 0;
};

/// Relieves the tightest board with one move or swap after another. Returns the first layout that
/// had 99% of the whole gain.
Layout search_locally(const PlanProblem& problem);

/// Replaces `best` with any better layout, by branch and bound. Returns false if it gave up.
bool search_exhaustively(Layout& best);

}  // namespace fleetpulse::power
