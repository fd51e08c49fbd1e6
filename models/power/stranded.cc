#include "models/power/stranded.h"

#include <algorithm>

#include "models/power/balance.h"

namespace fleetpulse::power {

Stranding strand(std::vector<BoardLoad> boards) {
  Stranding result{.boards = std::move(boards)};
  std::vector<const BoardLoad*> limited;
  std::vector<Draw> draws;
  for (const BoardLoad& board : result.boards) {
    if (board.limit_watts) {
      limited.push_back(&board);
      draws.push_back({*board.limit_watts, board.load_watts, board.gpus});
    }
  }
  if (limited.empty()) {
    return result;
  }
  const Balance sums = balance(draws);
  result.limit_watts = sums.limit_watts;
  result.load_watts = sums.load_watts;
  result.stranded_watts = sums.stranded_watts;
  result.stranded_ratio = sums.stranded_watts / sums.limit_watts;
  if (sums.tightest) {
    result.tightest_board = limited[*sums.tightest]->board;
  }
  if (std::ranges::none_of(limited, &BoardLoad::silent)) {
    result.gpu_raise_watts = sums.gpu_raise_watts;
  }
  return result;
}

}  // namespace fleetpulse::power
