#include "models/power/stranded.h"

#include <algorithm>
#include <ranges>

namespace fleetpulse::power {

Stranding strand(std::vector<BoardLoad> boards) {
  Stranding result{.boards = std::move(boards)};
  auto limited = result.boards | std::views::filter([](const BoardLoad& board) {
                   return board.limit_watts.has_value();
                 });
  if (limited.empty()) {
    return result;
  }
  // Without every board's GPU count, load is taken to grow in proportion to itself.
  const bool gpus_known =
      std::ranges::all_of(limited, [](const BoardLoad& board) { return board.gpus.has_value(); });

  double limit_watts = 0;
  double load_watts = 0;
  double headroom_watts = 0;
  double weights = 0;
  std::optional<double> raise;
  for (const BoardLoad& board : limited) {
    const double spare_watts = *board.limit_watts - board.load_watts;
    const double weight = gpus_known ? *board.gpus : board.load_watts;
    limit_watts += *board.limit_watts;
    load_watts += board.load_watts;
    headroom_watts += std::max(spare_watts, 0.0);
    weights += weight;
    if (weight > 0 && (!raise || spare_watts / weight < *raise)) {
      raise = spare_watts / weight;
      result.tightest_board = board.board;
    }
  }

  const double usable_watts = std::max(raise.value_or(0), 0.0) * weights;
  result.limit_watts = limit_watts;
  result.load_watts = load_watts;
  result.stranded_watts = std::max(headroom_watts - usable_watts, 0.0);
  result.stranded_ratio = *result.stranded_watts / limit_watts;
  if (gpus_known && std::ranges::none_of(limited, &BoardLoad::silent)) {
    result.gpu_raise_watts = raise;
  }
  return result;
}

}  // namespace fleetpulse::power
