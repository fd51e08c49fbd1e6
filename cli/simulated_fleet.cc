#include "cli/simulated_fleet.h"

namespace fleetpulse::cli {

Duration simulated_span(const Arguments& arguments, double default_days) {
  const double days = arguments.days.value_or(default_days);
  if (const bool is_in_range = days > 0 && days <= 3660; !is_in_range) {
    throw UsageError("--days must be above 0 and at most 3660");
  }
  return from_seconds(days * to_seconds(kDay));
}

simulator::Simulator simulated_fleet(const Arguments& arguments, simulator::Options defaults) {
  defaults.gpus = arguments.gpus.value_or(defaults.gpus);
  defaults.seed = arguments.seed;
  try {
    return simulator::Simulator(defaults);
  } catch (const std::invalid_argument& error) {
    throw UsageError(error.what());
  }
}

// One team has no budget, to show the default, and one budget runs out within the week.
std::vector<Budget> simulated_budgets(double gpus) {
  return {{.team = "research", .weight = 4},
          {.team = "research/foundation", .weight = 12},
          {.team = "research/nlp", .weight = 2},
          {.team = "research/vision", .weight = 1},
          {.team = "research/speech", .weight = 1},
          {.team = "product", .weight = 1},
          {.team = "product/ranking", .weight = 3},
          {.team = "product/search", .weight = 1},
          {.team = "product/assistant", .weight = 1},
          {.team = "platform/evaluation", .gpu_hours = gpus, .period = BudgetPeriod::kWeekly}};
}

void add_simulated_racks(const simulator::Simulator& fleet, Site& site) {
  decltype(site.clusters) simulated;
  for (const simulator::Rack& rack : fleet.racks()) {
    ClusterSpec& cluster = simulated[rack.cluster];
    // The simulator places a job on any whole nodes, in whichever racks.
    cluster.slice_gpus = simulator::kGpusPerNode;
    Rack& row = cluster.racks.emplace_back(
        Rack{.name = rack.name, .board = rack.board, .watts = rack.watts, .nodes = rack.nodes});
    if (rack.nodes.empty()) {
      row.kind = RackKind::kService;
    } else {
      row.gpus = static_cast<double>(std::ssize(rack.nodes) * simulator::kGpusPerNode);
    }
  }
  site.clusters.merge(simulated);
}

}  // namespace fleetpulse::cli
