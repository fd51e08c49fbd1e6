#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "models/power/plan.h"

namespace fleetpulse::power {

/// What the planner minimises, most important first.
struct Cost {
  double overload_watts = 0;
  double forgone_watts = 0;  ///< Stranded power, and `min_gain_watts` for each move.
  std::size_t moves = 0;

  /// Watts that differ only by rounding are equal.
  bool beats(const Cost& other) const;
};

/// Where a problem's racks stand, beginning with where they are. The problem must outlive it.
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

  /// How `moves` would change: -1, 0 or 1.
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

  /// Whether the board, and those above it, have the power and positions for this much more. What
  /// comes `from` another board is no more for the boards that feed both.
  bool can_take(std::size_t board, double watts, std::int64_t racks,
                std::size_t from = kNowhere) const {
    for (; board != kNowhere && !is_within(from, board); board = parent_of(board)) {
      if (draws_[board].load_watts + watts > most_watts_[board] || racks > positions_[board]) {
        return false;
      }
    }
    return true;
  }

  bool may_stand_on(std::size_t rack, std::size_t board) const {
    return problem_->boards[board].takes_racks || !is_away(rack, board);
  }

  std::size_t parent_of(std::size_t board) const { return draws_[board].parent.value_or(kNowhere); }

  /// How far the board's GPUs could rise with `watts` more on it: infinitely without any. Under an
  /// overload it is that overload, negated.
  double ease(std::size_t board, double watts = 0) const;

  /// With racks `kNowhere`, no way of placing them beats this.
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
  double weights_ = 0;  ///< GPUs, or where they are not known, load.
  double headroom_watts_ = 0;
};

/// Eases the tightest board with one move or swap after another. Returns the first layout that had
/// 99% of all that it gained.
Layout search_locally(const PlanProblem& problem);

/// Replaces `best` with any better layout, by branch and bound. Returns false if it gave up.
bool search_exhaustively(Layout& best);

}  // namespace fleetpulse::power
