#include "models/power/topology.h"

#include <cmath>

namespace fleetpulse::power {
namespace {

/// Less than one rack draws, so more likely a number of kilowatts.
constexpr double kLeastLikelyLimitWatts = 10'000;

std::string whole(double number) {
  return std::to_string(std::llround(number));
}

void add_doubts(const std::string& name, const BoardSpec& board, const Installed& racks,
                std::vector<std::string>& doubts) {
  const auto doubt = [&](const std::string& text) { doubts.push_back("board '" + name + text); };
  if (!board.limit_watts) {
    doubt("' has no limit_watts, so its readings must state one");
  } else if (*board.limit_watts < kLeastLikelyLimitWatts) {
    doubt("' has a limit of only " + whole(*board.limit_watts) + " W; was that meant as kW?");
  } else if (const double usable = *board.limit_watts * *board.derating; racks.watts > usable) {
    doubt("' may carry " + whole(usable) + " W, but its racks draw " + whole(racks.watts) + " W");
  }
  if (board.gpus && racks.gpus > 0 && racks.gpus != board.gpus) {
    doubt("' is said to feed " + whole(*board.gpus) + " GPUs, but its racks hold " +
          whole(*racks.gpus));
  }
  if (!racks.racks_without_watts.empty()) {
    doubt("' has racks without watts, such as '" + racks.racks_without_watts.front() + "'");
  }
}

}  // namespace

const ClusterSpec& cluster_spec(const Site& site, std::string_view cluster) {
  static const ClusterSpec nothing;
  const auto found = site.clusters.find(cluster);
  return found == site.clusters.end() ? nothing : found->second;
}

BoardSpec board_spec(const ClusterSpec& cluster, std::string_view board) {
  const auto found = cluster.boards.find(board);
  BoardSpec spec = found == cluster.boards.end() ? BoardSpec{} : found->second;
  spec.derating = spec.derating.value_or(cluster.derating);
  return spec;
}

std::map<std::string, Installed, std::less<>> installed_by_board(std::span<const Rack> racks) {
  std::map<std::string, Installed, std::less<>> boards;
  for (const Rack& rack : racks) {
    Installed& board = boards[rack.board];
    board.watts += rack.watts.value_or(0);
    if (!rack.watts) {
      board.racks_without_watts.push_back(rack.name);
    }
    if (board.gpus && rack.kind == RackKind::kCompute) {
      board.gpus = rack.gpus ? std::optional(*board.gpus + *rack.gpus) : std::nullopt;
    }
  }
  boards.erase("");
  return boards;
}

std::optional<RackSize> usual_compute_rack(std::span<const Rack> racks) {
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

void add_equivalents(Stranding& power, const std::optional<RackSize>& rack) {
  if (!power.stranded_watts) {
    return;
  }
  if (rack) {
    power.stranded_racks = *power.stranded_watts / rack->watts;
    power.stranded_gpus = *power.stranded_racks * rack->gpus;
    return;
  }
  double gpus = 0;
  for (const BoardLoad& board : power.boards) {
    if (board.limit_watts && !board.gpus) {
      return;
    }
    gpus += board.limit_watts ? *board.gpus : 0;
  }
  if (gpus > 0 && power.load_watts > 0) {
    power.stranded_gpus = *power.stranded_watts * gpus / *power.load_watts;
  }
}

std::vector<std::string> doubts(const ClusterSpec& cluster) {
  std::vector<std::string> doubts;
  auto installed = installed_by_board(cluster.racks);
  for (const auto& [name, board] : cluster.boards) {
    add_doubts(name, board_spec(cluster, name), installed[name], doubts);
  }
  return doubts;
}

}  // namespace fleetpulse::power
