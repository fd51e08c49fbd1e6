#include "connectors/formats/limits.h"
#include "daemon/config/tables.h"

namespace fleetpulse::config {
namespace {

constexpr Bounds kGpus{0, formats::kMaxGpus};

}  // namespace

void read_cluster(Section& section, Config& config) {
  ClusterSpec& cluster = config.site.clusters[section.name()];
  cluster.gpus = section.number("gpus", kGpus);
  cluster.slice_gpus = section.number("slice_gpus", {1, 1e6});
  cluster.mtbi_target_gpu_hours =
      section.number("mtbi_target_gpu_hours", {1, 1e12}).value_or(cluster.mtbi_target_gpu_hours);
  if (const auto racks = section.path("racks")) {
    config.rack_files[section.name()] = *racks;
  }
  section.named_tables("boards", [&](Section& board) {
    cluster.boards[board.name()] = {
        .limit_watts = board.number("limit_watts", {1, formats::kMaxWatts}),
        .gpus = board.number("gpus", kGpus),
        .free_positions = board.whole_number("free_positions", {0, 1e6})};
  });
}

}  // namespace fleetpulse::config
