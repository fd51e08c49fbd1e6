#include "daemon/questions/parameters.h"
#include "daemon/render/power.h"

namespace fleetpulse::questions {
namespace {

std::string answer_power(const Asking& asking) {
  const std::optional<std::string> wanted = known_cluster(asking);
  std::vector<std::pair<std::string, query::ClusterFigures>> clusters;
  for (const auto& [name, cluster] : asking.snapshot.clusters) {
    if (wanted.value_or(name) == name && cluster.info.last_event[Feed::kPower]) {
      clusters.emplace_back(name, query::cluster_figures(asking.snapshot, name));
    }
  }
  return render::power_json(
      asking.snapshot.now == Time{} ? std::nullopt : std::optional(asking.snapshot.now), clusters);
}

}  // namespace

std::vector<Question> about_power() {
  return {{.path = "/v1/power",
           .summary = "Show switchboards, now and by window",
           .parameters = {kCluster},
           .answer = answer_power}};
}

}  // namespace fleetpulse::questions
