#include "models/rates.h"

#include <iterator>

namespace fleetpulse {

bool DatedRate::add(const std::string& cluster, Time from, double rate) {
  return by_cluster_[cluster].emplace(from, rate).second;
}

std::optional<double> DatedRate::at(std::string_view cluster, Time time) const {
  for (const std::string_view scope : {cluster, std::string_view{}}) {
    if (const auto rates = by_cluster_.find(scope); rates != by_cluster_.end()) {
      if (const auto next = rates->second.upper_bound(time); next != rates->second.begin()) {
        return std::prev(next)->second;
      }
    }
  }
  return std::nullopt;
}

void DatedRate::add_changes(std::string_view cluster, TimeRange range,
                            std::set<Time>& changes) const {
  for (const std::string_view scope : {cluster, std::string_view{}}) {
    if (const auto rates = by_cluster_.find(scope); rates != by_cluster_.end()) {
      for (auto next = rates->second.upper_bound(range.from);
           next != rates->second.end() && next->first < range.to; ++next) {
        changes.insert(next->first);
      }
    }
  }
}

}  // namespace fleetpulse
