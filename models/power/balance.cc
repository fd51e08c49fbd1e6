#include "models/power/balance.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>
#include <vector>

namespace fleetpulse::power {

void share_gpus(std::span<Draw> boards) {
  std::vector<std::pair<std::size_t, std::size_t>> deepest_first;
  for (std::size_t index = 0; index < boards.size(); ++index) {
    std::size_t depth = 0;
    for (auto above = boards[index].parent; above; above = boards[*above].parent) {
      ++depth;
    }
    deepest_first.emplace_back(depth, index);
  }
  std::ranges::sort(deepest_first, std::greater{});

  std::vector<Draw> below(boards.size());  // The sums of the children that have a GPU count.
  for (const auto& [depth, index] : deepest_first) {
    Draw& board = boards[index];
    if (board.gpus || below[index].load_watts >= kFullyMeteredShare * board.load_watts) {
      board.gpus = std::max(board.gpus, below[index].gpus);
    }
    if (board.parent && board.gpus) {
      Draw& sum = below[*board.parent];
      sum.gpus = sum.gpus.value_or(0) + *board.gpus;
      sum.load_watts += board.load_watts;
    }
  }
  for (const auto& [depth, index] : std::views::reverse(deepest_first)) {
    Draw& board = boards[index];
    if (board.parent && !board.gpus && boards[*board.parent].gpus) {
      const Draw& parent = boards[*board.parent];
      board.gpus =
          *parent.gpus * std::min(board.load_watts / std::max(parent.load_watts, 1.0), 1.0);
    }
  }
}

Balance balance(std::span<const Draw> boards) {
  const bool gpus_known =
      std::ranges::all_of(boards, [](const Draw& board) { return board.gpus.has_value(); });
  Balance result;
  double headroom_watts = 0;
  double weights = 0;
  std::optional<double> raise;
  for (std::size_t index = 0; index < boards.size(); ++index) {
    const Draw& board = boards[index];
    const double spare_watts = board.limit_watts - board.load_watts;
    const double weight = gpus_known ? *board.gpus : board.load_watts;
    if (!board.parent) {
      result.limit_watts += board.limit_watts;
      result.load_watts += board.load_watts;
      headroom_watts += std::max(spare_watts, 0.0);
      weights += weight;
    }
    if (weight > 0 && (!raise || spare_watts / weight < *raise)) {
      raise = spare_watts / weight;
      result.tightest = index;
    }
  }
  const double usable_watts = std::max(raise.value_or(0), 0.0) * weights;
  result.stranded_watts = std::max(headroom_watts - usable_watts, 0.0);
  result.gpu_raise_watts = gpus_known ? raise : std::nullopt;
  return result;
}

}  // namespace fleetpulse::power
