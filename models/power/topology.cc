#include "models/power/topology.h"

#include <cmath>

namespace fleetpulse::power {
namespace {

/// A lower limit is less than one rack draws, so it was probably meant in kilowatts.
constexpr double kLeastLikelyLimitWatts = 10'000;

std::string whole(double number) {
  return std::to_string(std::llround(number));
}

void add_warnings(const std::string& name, const BoardSpec& board, const Installed& racks,
                  std::vector<std::string>& warnings) {
  const auto warn = [&](const std::string& text) { warnings.push_back("board '" + name + text); };
  if (!board.limit_watts) {
    if (board.parent.value_or("").empty()) {
      warn("' has no limit_watts, so its readings must state one");
    }
  } else if (*board.limit_watts < kLeastLikelyLimitWatts) {
    warn("' has a limit of only " + whole(*board.limit_watts) + " W; was that meant as kW?");
  } else if (const double usable = *board.limit_watts * *board.derating; racks.watts > usable) {
    warn("' may carry " + whole(usable) + " W, but its racks draw " + whole(racks.watts) + " W");
  }
  if (board.gpus && racks.gpus > 0 && racks.gpus != board.gpus) {
    warn("' is said to feed " + whole(*board.gpus) + " GPUs, but its racks hold " +
         whole(*racks.gpus));
  }
  if (!racks.racks_without_watts.empty()) {
    warn("' has racks without watts, such as '" + racks.racks_without_watts.front() + "'");
  }
}

void install(const Rack& rack, Installed& board) {
  board.watts += rack.watts.value_or(0);
  if (!rack.watts) {
    board.racks_without_watts.push_back(rack.name);
  }
  if (board.gpus && rack.kind == RackKind::kCompute) {
    board.gpus = rack.gpus ? std::optional(*board.gpus + *rack.gpus) : std::nullopt;
  }
}

}  // namespace

BoardSpec board_spec(const ClusterSpec& cluster, std::string_view board) {
  const auto found = cluster.boards.find(board);
  BoardSpec spec = found == cluster.boards.end() ? BoardSpec{} : found->second;
  spec.derating = spec.derating.value_or(cluster.derating);
  return spec;
}

bool is_retired(const ClusterSpec& cluster, const std::string& board, Duration lag,
                const Rules& rules) {
  return !cluster.boards.contains(board) && lag > rules.board_removal;
}

Hierarchy configured_hierarchy(const ClusterSpec& cluster) {
  Hierarchy hierarchy;
  for (const auto& [name, board] : cluster.boards) {
    if (board.parent) {
      hierarchy.add(name, {*board.parent});
    }
  }
  return hierarchy;
}

std::map<std::string, Installed, std::less<>> installed_by_board(std::span<const Rack> racks,
                                                                 const Hierarchy& hierarchy) {
  std::map<std::string, Installed, std::less<>> boards;
  for (const Rack& rack : racks) {
    for (const std::string_view board : hierarchy.path_to_root(rack.board)) {
      install(rack, boards[std::string{board}]);
    }
  }
  boards.erase("");
  return boards;
}

std::optional<RackSize> mean_compute_rack(std::span<const Rack> racks) {
  RackSize sum;
  double count = 0;
  for (const Rack& rack : racks) {
    if (rack.watts > 0 && rack.gpus > 0) {
      sum.watts += *rack.watts;
      sum.gpus += *rack.gpus;
      ++count;
    }
  }
  return count > 0 ? std::optional(RackSize{sum.watts / count, sum.gpus / count}) : std::nullopt;
}

std::vector<std::string> plausibility_warnings(const ClusterSpec& cluster) {
  std::vector<std::string> warnings;
  auto installed = installed_by_board(cluster.racks, configured_hierarchy(cluster));
  for (const auto& [name, board] : cluster.boards) {
    add_warnings(name, board_spec(cluster, name), installed[name], warnings);
  }
  return warnings;
}

std::vector<std::string> plausibility_warnings(const Stranding& power) {
  std::vector<std::string> warnings;
  for (const BoardLoad& board : power.boards) {
    if (board.reads_zero()) {
      warnings.push_back(
          "board '" + board.board + "' reads only 0 W, as a meter may that cannot measure" +
          (board.gpus ? "; since it feeds GPUs, it is left out of stranded power" : ""));
    }
  }
  return warnings;
}

}  // namespace fleetpulse::power
