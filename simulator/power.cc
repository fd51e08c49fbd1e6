#include "simulator/power.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace fleetpulse::simulator {

std::vector<BoardLoad> training_loads(const Site& site, const Job& job) {
  // Of a GPU's rated power, on top of idling.
  const double draw = 0.55 + 0.3 * job.workload->gpu_util;
  const auto gpus_per_node = static_cast<double>(std::min(job.gpus, kGpusPerNode));
  const std::int64_t node_watts = std::llround(draw * hardware()[job.pool].watts * gpus_per_node);

  std::map<std::size_t, std::int64_t> watts_by_board;
  for (const std::size_t node : job.attempt.nodes) {
    watts_by_board[site.nodes[node].board] += node_watts;
  }
  std::vector<BoardLoad> loads;
  loads.reserve(watts_by_board.size());
  for (const auto& [board, watts] : watts_by_board) {
    loads.push_back({board, watts});
  }
  return loads;
}

void set_drawing_power(Site& site, Attempt& attempt, bool drawing) {
  if (std::exchange(attempt.drawing_power, drawing) == drawing) {
    return;
  }
  for (const BoardLoad& load : attempt.loads) {
    site.boards[load.board].training_watts += drawing ? load.watts : -load.watts;
  }
}

void read_boards(World& world) {
  for (const Board& board : world.site.boards) {
    const double ripple = world.random.uniform(0.97, 1.03);
    const double watts = board.base_watts + static_cast<double>(board.training_watts) * ripple;
    const PowerReading reading{.time = world.now,
                               .watts = std::round(watts),
                               .limit_watts = board.limit_watts,
                               .gpus = static_cast<double>(board.gpus)};
    world.emit(board.cluster, PowerMessage{board.name, reading});
  }
}

}  // namespace fleetpulse::simulator
