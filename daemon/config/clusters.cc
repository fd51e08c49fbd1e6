#include <absl/strings/str_cat.h>

#include <fstream>

#include "daemon/config/rack_file.h"
#include "daemon/config/tables.h"
#include "events/limits.h"
#include "models/power/topology.h"

namespace fleetpulse::config {
namespace {

constexpr Bounds kGpuCounts{0, kMaxGpus};
constexpr Bounds kDerating{0.1, 1};
constexpr double kLeastLimitWatts = 100;
constexpr double kGreatestLimitWatts = 1e9;

BoardSpec read_board(Section& section) {
  const std::optional<std::string> parent = section.text("parent");
  return {.limit_watts = section.number("limit_watts", {1, kMaxWatts}),
          .gpus = section.number("gpus", kGpuCounts),
          .free_positions = section.whole_number("free_positions", {0, 1e6}),
          .derating = section.number("derating", kDerating),
          .parent = parent == "none" ? "" : parent};
}

void read_size(Section& section, ClusterSpec& cluster) {
  const std::optional<Time> from = section.time("from");
  const std::optional<double> gpus = section.number("gpus", kGpuCounts);
  section.reject_unknown_keys();  // A misspelt key is the better explanation of a missing one.
  if (!from || !gpus) {
    section.fail("", "needs both from and gpus");
  }
  if (!cluster.gpus) {
    section.fail("", "needs the cluster's own gpus too, which is its size before the first date");
  }
  if (!cluster.gpus_from.emplace(*from, *gpus).second) {
    section.fail("from", "is the date of another size");
  }
}

/// Why the board's limit cannot be in watts; empty if it can.
std::string doubt_about_unit(const BoardSpec& board, double installed_watts) {
  const double limit_watts = board.limit_watts.value_or(kGreatestLimitWatts);
  if (limit_watts < kLeastWattsPerGpu * board.gpus.value_or(0)) {
    return absl::StrCat("too little for its ", *board.gpus, " GPUs");
  }
  if (limit_watts * kMaxLoadOverLimit < installed_watts) {
    return absl::StrCat("far below its racks' ", static_cast<std::int64_t>(installed_watts), " W");
  }
  if (limit_watts < kLeastLimitWatts || limit_watts > kGreatestLimitWatts) {
    return "which is no switchboard's";
  }
  return "";
}

}  // namespace

void read_cluster(Section& section, Config& config) {
  ClusterSpec& cluster = config.site.clusters[section.name()];
  cluster.gpus = section.number("gpus", kGpuCounts);
  section.listed_tables("sizes", [&](Section& size) { read_size(size, cluster); });
  cluster.slice_gpus = section.number("slice_gpus", {1, 1e6});
  cluster.mtbi_target_gpu_hours =
      section.number("mtbi_target_gpu_hours", {1, 1e12}).value_or(cluster.mtbi_target_gpu_hours);
  cluster.derating = section.number("derating", kDerating).value_or(cluster.derating);
  const auto rack_file = section.path("racks");
  power::Hierarchy hierarchy;
  section.named_tables("boards", [&](Section& table) {
    const BoardSpec& board = cluster.boards[table.name()] = read_board(table);
    if (board.parent && !hierarchy.add(table.name(), {*board.parent})) {
      table.fail("parent", "is '" + *board.parent + "', which would make the board feed itself");
    }
  });
  section.reject_unknown_keys();  // A slip here would show up as mistakes in the rack file.

  if (rack_file) {
    if (std::filesystem::is_directory(*rack_file) || !std::ifstream{*rack_file}) {
      section.fail("racks", "names " + rack_file->string() + ", which cannot be read");
    }
    config.rack_files[section.name()] = *rack_file;
    cluster.racks = read_rack_file(*rack_file, cluster.boards, config.full_node_names);
  }
  auto installed = power::installed_by_board(cluster.racks, hierarchy);
  for (const auto& [name, racks] : installed) {
    BoardSpec& board = cluster.boards[name];
    board.gpus = board.gpus ? board.gpus : racks.gpus;
  }
  section.named_tables("boards", [&](Section& table) {
    read_board(table);  // Makes its keys known.
    const BoardSpec& board = cluster.boards.at(table.name());
    if (const auto doubt = doubt_about_unit(board, installed[table.name()].watts); !doubt.empty()) {
      table.fail("limit_watts", absl::StrCat("is ", *board.limit_watts, ", ", doubt,
                                             "; the unit is watts, so 3 MW is 3_000_000"));
    }
  });
}

}  // namespace fleetpulse::config
