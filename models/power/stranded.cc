#include "models/power/stranded.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "models/power/balance.h"
#include "models/power/topology.h"

namespace fleetpulse::power {
namespace {

/// Fills in `stranded_gpus` and `stranded_racks`. Without a `rack` to go by, a GPU is taken to need
/// its share of the boards' whole load.
void add_equivalents(Stranding& power, const std::optional<RackSize>& rack) {
  if (rack) {
    power.stranded_racks = *power.stranded_watts / rack->watts;
    power.stranded_gpus = *power.stranded_racks * rack->gpus;
    return;
  }
  double gpus = 0;
  for (const BoardLoad& board : power.boards) {
    if (board.is_summed && !board.gpus) {
      return;
    }
    gpus += board.is_summed ? *board.gpus : 0;
  }
  if (gpus > 0 && power.load_watts > 0) {
    power.stranded_gpus = *power.stranded_watts * gpus / *power.load_watts;
  }
}

}  // namespace

Stranding strand(std::vector<BoardLoad> boards, std::shared_ptr<const Hierarchy> hierarchy,
                 std::span<const Rack> racks) {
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
  add_equivalents(result, mean_compute_rack(racks));
  return result;
}

}  // namespace fleetpulse::power
