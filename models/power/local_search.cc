// The allowance of moves grows by one at a time, and all that can be gained within it is taken
// before it grows again. Sending a rack that has moved somewhere else costs no further move, so
// early choices are revised, and every allowance ends with a plan that spends it well.

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "models/power/layout.h"

namespace fleetpulse::power {
namespace {

/// Exchanges weighed before the search settles for what it has: a second or two.
constexpr std::int64_t kMaxLocalWork = 200'000'000;
/// Less than this is rounding, and would let the search go round in circles.
constexpr double kLeastEasing = 1e-7;
/// The last of the gain, which is not taken: on a large site it doubles the moves.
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
    const double forgone_before = layout_.cost().forgone_watts;
    Cost enough = explore();
    if (!problem_.enough_raise_watts) {
      enough.forgone_watts += kTailShare * std::max(forgone_before - enough.forgone_watts, 0.0);
    }
    layout_ = Layout{problem_};
    for (auto next = made_.begin(); next != made_.end() && enough.beats(layout_.cost()); ++next) {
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
    for (allowance_ = 1; allowance_ <= std::min(most, layout_.moves() + kMovesInASwap);
         ++allowance_) {
      while (work_ < kMaxLocalWork && ease_a_board()) {
        const Cost cost = layout_.cost();
        best = cost.beats(best) ? cost : best;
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

  /// One that is overloaded, or failing that the tightest of the rest.
  bool ease_a_board() {
    std::vector<std::size_t> boards(problem_.boards.size());
    std::iota(boards.begin(), boards.end(), 0);
    std::ranges::stable_sort(boards, {}, [&](std::size_t board) { return layout_.ease(board); });
    for (const std::size_t board : boards) {
      if (const auto exchange = best_exchange(board)) {
        make(made_.emplace_back(*exchange));
        return true;
      }
      if (layout_.ease(board) >= 0) {
        break;
      }
    }
    return false;
  }

  /// The one that leaves the tighter of its two boards easiest, if that is easier than `from` is.
  std::optional<Exchange> best_exchange(std::size_t from) {
    std::optional<Exchange> best;
    double best_ease = layout_.ease(from) + kLeastEasing;
    const auto weigh = [&](const Exchange& exchange) {
      if (const auto eased = ease_after(exchange, from); eased > best_ease) {
        best = exchange;
        best_ease = *eased;
      }
    };
    work_ += std::ssize(problem_.racks);
    for (std::size_t rack = 0; rack < problem_.racks.size() && work_ < kMaxLocalWork; ++rack) {
      if (!layout_.is_within(layout_.board_of(rack), from)) {
        continue;
      }
      for (std::size_t to = 0; to < problem_.boards.size(); ++to) {
        weigh({.rack = rack, .to = to});
      }
      for (std::size_t other = 0; other < problem_.racks.size(); ++other) {
        weigh({.rack = rack, .to = layout_.board_of(other), .other = other});
      }
      work_ += std::ssize(problem_.boards) + std::ssize(problem_.racks);
    }
    return best;
  }

  /// Nothing for an exchange that is not allowed, or takes no load off `from`.
  std::optional<double> ease_after(const Exchange& exchange, std::size_t from) const {
    const auto& [rack, to, other] = exchange;
    const double watts = problem_.racks[rack].watts - (other ? problem_.racks[*other].watts : 0);
    const std::size_t origin = layout_.board_of(rack);
    if (watts <= 0 || layout_.is_within(to, from) || !layout_.may_stand_on(rack, to) ||
        (other && !layout_.may_stand_on(*other, origin)) ||
        !layout_.can_take(to, watts, other ? 0 : 1, origin)) {
      return std::nullopt;
    }
    const int extra =
        layout_.extra_moves(rack, to) + (other ? layout_.extra_moves(*other, origin) : 0);
    if (std::cmp_greater(extra, allowance_ - layout_.moves())) {
      return std::nullopt;
    }
    double eased = layout_.ease(from, -watts);
    for (std::size_t board = to; board != Layout::kNowhere && !layout_.is_within(origin, board);
         board = layout_.parent_of(board)) {
      eased = std::min(eased, layout_.ease(board, watts));
    }
    return eased;
  }

  bool undo_a_needless_move() {
    const Cost cost = layout_.cost();
    for (std::size_t rack = 0; rack < problem_.racks.size(); ++rack) {
      const std::size_t away = layout_.board_of(rack);
      const std::size_t home = problem_.racks[rack].board;
      if (away != home && layout_.can_take(home, problem_.racks[rack].watts, 1, away)) {
        layout_.put(rack, home);
        if (layout_.cost().beats(cost)) {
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
  std::size_t allowance_ = 0;
  std::int64_t work_ = 0;
};

}  // namespace

Layout search_locally(const PlanProblem& problem) {
  return LocalSearch{problem}.run();
}

}  // namespace fleetpulse::power
