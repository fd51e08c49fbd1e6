#include "models/power/balance.h"

#include <algorithm>

namespace fleetpulse::power {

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
    result.limit_watts += board.limit_watts;
    result.load_watts += board.load_watts;
    headroom_watts += std::max(spare_watts, 0.0);
    weights += weight;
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
