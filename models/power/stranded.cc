#include "models/power/stranded.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "models/power/balance.h"
#include "models/power/hierarchy.h"

namespace fleetpulse::power {

Stranding strand(std::vector<BoardLoad> boards, std::shared_ptr<const Hierarchy> hierarchy) {
  Stranding result{.boards = std::move(boards), .hierarchy = std::move(hierarchy)};
  std::vector<BoardLoad*> limited;
  std::vector<std::string_view> names;
  for (BoardLoad& board : result.boards) {
    board.is_summed = false;
    if (board.is_in_figures()) {
      limited.push_back(&board);
      names.emplace_back(board.board);
    }
  }
  if (limited.empty()) {
    return result;
  }
  std::vector<Draw> draws;
  for (const std::optional<std::size_t> parent : result.hierarchy->nest(names)) {
    const BoardLoad& board = *limited[draws.size()];
    draws.push_back({*board.limit_watts, board.load_watts, board.gpus, parent});
  }
  share_gpus(draws);
  for (std::size_t index = 0; index < draws.size(); ++index) {
    if (!draws[index].parent) {
      limited[index]->is_summed = true;
      limited[index]->gpus = draws[index].gpus;
    }
  }
  const Balance sums = balance(draws);
  result.limit_watts = sums.limit_watts;
  result.load_watts = sums.load_watts;
  result.stranded_watts = sums.stranded_watts;
  result.stranded_ratio = sums.stranded_watts / sums.limit_watts;
  if (sums.tightest) {
    result.tightest_board = limited[*sums.tightest]->board;
  }
  if (std::ranges::none_of(result.boards, [](const BoardLoad& board) {
        return board.limit_watts && (board.silent || !board.is_in_figures());
      })) {
    result.gpu_raise_watts = sums.gpu_raise_watts;
  }
  return result;
}

}  // namespace fleetpulse::power
