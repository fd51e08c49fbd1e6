// Hill climbing under a limit on moves. The limit grows by one at a time, once no exchange within
// it helps. Sending a rack that has already moved somewhere else costs no further move, so early
// choices can be revised.

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "models/power/layout.h"

namespace fleetpulse::power {
namespace {

/// How many exchanges the search evaluates before it stops: a second or two of work.
constexpr std::int64_t kMaxLocalWork = 200'000'000;
/// A smaller improvement is rounding, and would let the search cycle.
constexpr double kLeastImprovement = 1e-7;
/// This last share of the gain is given up, since on a large site it doubles the moves.
constexpr double kTailShare = 0.01;

/// `rack` goes to the board `to`, and `other`, if there is one, comes back in its place.
struct Exchange {
  std::size_t rack = 0;
  std::size_t to = 0;
  std::optional<std::size_t> other;
};

class LocalSearch {
 public:
  explicit LocalSearch(const PlanProblem& problem) : problem_{problem}, layout_{problem} {}

  Layout run() && {
    const double penalty_before = layout_.cost().penalty_watts;
    Cost enough = explore();
    if (!problem_.enough_raise_watts) {
      enough.penalty_watts += kTailShare * std::max(penalty_before - enough.penalty_watts, 0.0);
    }
    layout_ = Layout{problem_};
    for (auto next = made_.begin(); next != made_.end() && enough.is_better_than(layout_.cost());
         ++next) {
      make(*next);
    }
    while (undo_a_needless_move()) {
    }
    return std::move(layout_);
  }

 private:
  /// Makes exchanges until none helps, and returns the best cost that they passed through.
  Cost explore() {
    constexpr std::size_t kMovesInASwap = 2;
    const std::size_t most = problem_.max_moves.value_or(problem_.racks.size());
    Cost best = layout_.cost();
    for (move_limit_ = 1; move_limit_ <= std::min(most, layout_.moves() + kMovesInASwap);
         ++move_limit_) {
      while (work_ < kMaxLocalWork && relieve_a_board()) {
        const Cost cost = layout_.cost();
        best = cost.is_better_than(best) ? cost : best;
      }
    }
    return best;
  }

  void make(const Exchange& exchange) {
    if (exchange.other) {
      layout_.put(*exchange.other, layout_.board_of(exchange.rack));
    }
    layout_.put(exchange.rack, exchange.to);
  }

  /// Makes the best exchange for an overloaded board, or failing that for the tightest of the rest.
  /// Returns false if none helps.
  bool relieve_a_board() {
    std::vector<std::size_t> boards(problem_.boards.size());
    std::iota(boards.begin(), boards.end(), 0);
    std::ranges::stable_sort(boards, {}, [&](std::size_t board) { return layout_.margin(board); });
    for (const std::size_t board : boards) {
      if (const auto exchange = best_exchange(board)) {
        make(made_.emplace_back(*exchange));
        return true;
      }
      if (layout_.margin(board) >= 0) {
        break;
      }
    }
    return false;
  }

  /// The exchange that leaves the greatest margin on the tighter of its two boards, if that is more
  /// than `from` has now.
  std::optional<Exchange> best_exchange(std::size_t from) {
    std::optional<Exchange> best;
    double best_margin = layout_.margin(from) + kLeastImprovement;
    const auto consider = [&](const Exchange& exchange) {
      if (const auto least_margin = margin_after(exchange, from); least_margin > best_margin) {
        best = exchange;
        best_margin = *least_margin;
      }
    };
    work_ += std::ssize(problem_.racks);
    for (std::size_t rack = 0; rack < problem_.racks.size() && work_ < kMaxLocalWork; ++rack) {
      if (!layout_.is_within(layout_.board_of(rack), from)) {
        continue;
      }
      for (std::size_t to = 0; to < problem_.boards.size(); ++to) {
        consider({.rack = rack, .to = to});
      }
      for (std::size_t other = 0; other < problem_.racks.size(); ++other) {
        consider({.rack = rack, .to = layout_.board_of(other), .other = other});
      }
      work_ += std::ssize(problem_.boards) + std::ssize(problem_.racks);
    }
    return best;
  }

  /// Absent for an exchange that is not allowed, or takes no load off `from`.
  std::optional<double> margin_after(const Exchange& exchange, std::size_t from) const {
    const auto& [rack, to, other] = exchange;
    const double watts = problem_.racks[rack].watts - (other ? problem_.racks[*other].watts : 0);
    const std::size_t origin = layout_.board_of(rack);
    if (watts <= 0 || layout_.is_within(to, from) || !layout_.may_be_on(rack, to) ||
        (other && !layout_.may_be_on(*other, origin)) ||
        !layout_.can_take(to, watts, other ? 0 : 1, origin)) {
      return std::nullopt;
    }
    const int extra =
        layout_.extra_moves(rack, to) + (other ? layout_.extra_moves(*other, origin) : 0);
    if (std::cmp_greater(extra, move_limit_ - layout_.moves())) {
      return std::nullopt;
    }
    double least_margin = layout_.margin(from, -watts);
    for (std::size_t board = to; board != Layout::kNowhere && !layout_.is_within(origin, board);
         board = layout_.parent_of(board)) {
      least_margin = std::min(least_margin, layout_.margin(board, watts));
    }
    return least_margin;
  }

  bool undo_a_needless_move() {
    const Cost cost = layout_.cost();
    for (std::size_t rack = 0; rack < problem_.racks.size(); ++rack) {
      const std::size_t away = layout_.board_of(rack);
      const std::size_t home = problem_.racks[rack].board;
      if (away != home && layout_.can_take(home, problem_.racks[rack].watts, 1, away)) {
        layout_.put(rack, home);
        if (layout_.cost().is_better_than(cost)) {
          return true;
        }
        layout_.put(rack, away);
      }
    }
    return false;
  }

  const PlanProblem& problem_;
  Layout layout_;
  std::vector<Exchange> made_;
  std::size_t move_limit_ = 0;
  std::int64_t work_ = 0;
};

}  // namespace

Layout search_locally(const PlanProblem& problem) {
  return LocalSearch{problem}.run();
}

}  // namespace fleetpulse::power
