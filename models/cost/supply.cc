#include "models/cost/supply.h"

#include <algorithm>
#include <iterator>
#include <vector>

namespace fleetpulse::cost {

std::optional<Supply> supply_of(const reliability::ClusterNodes& cluster, const ClusterSpec& spec,
                                const std::set<std::string>& used) {
  if (!cluster.size) {
    return std::nullopt;
  }
  std::map<std::string, std::vector<share::Installed>> by_type;
  for (const auto& [name, node] : cluster.nodes) {
    std::ranges::move(node.installed(cluster.gpus_per_node),
                      std::back_inserter(by_type[node.latest.hardware]));
  }
  std::set<std::string> types = used;
  Supply supply;
  for (const auto& [type, parts] : by_type) {
    types.insert(type);
    supply[type] = share::sum_of(parts);
  }
  if (supply.size() > 1 && supply.size() == types.size() && !types.contains("") &&
      cluster.unseen == 0) {
    return supply;
  }
  types.erase("");
  const bool is_evident = spec.hardware.empty() && types.size() == 1;
  return Supply{{is_evident ? *types.begin() : spec.hardware, *cluster.size}};
}

}  // namespace fleetpulse::cost
