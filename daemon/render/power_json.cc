#include "daemon/render/power.h"
#include "daemon/render/power_report.h"

namespace fleetpulse::render {
namespace {

Json board_of(const power::BoardLoad& board) {
  return {{"board", board.board},
          {"limit_watts", or_null(board.limit_watts)},
          {"load_watts", board.load_watts},
          {"gpus", or_null(board.gpus)},
          {"max_swing_ratio", or_null(board.max_swing_ratio)},
          {"last_reading", format_time(board.last_reading)},
          {"silent", board.silent}};
}

Json stranding_of(const power::Stranding& power) {
  return {{"limit_watts", or_null(power.limit_watts)},
          {"load_watts", or_null(power.load_watts)},
          {"stranded_watts", or_null(power.stranded_watts)},
          {"stranded_ratio", or_null(power.stranded_ratio)},
          {"gpu_raise_watts", or_null(power.gpu_raise_watts)},
          {"tightest_board", or_null(power.tightest_board)},
          {"boards", array_of(power.boards, board_of)}};
}

}  // namespace

Json power_entry(const query::ClusterPower& power) {
  Json entry{{"cluster", power.cluster}};
  entry.update(stranding_of(power.power));
  return entry;
}

std::string power_json(std::optional<Time> as_of,
                       std::span<const std::pair<std::string, query::ClusterFigures>> clusters) {
  const auto cluster_of = [](const std::pair<std::string, query::ClusterFigures>& cluster) {
    Json entry{{"cluster", cluster.first}, {"now", stranding_of(cluster.second.power_now)}};
    for (std::size_t index = 0; index < query::kWindows.size(); ++index) {
      entry["windows"][std::string(query::kWindows[index].name)] =
          stranding_of(cluster.second.windows[index].power);
    }
    return entry;
  };
  return to_line({{"as_of", or_null(as_of)}, {"clusters", array_of(clusters, cluster_of)}});
}

}  // namespace fleetpulse::render
