#include "models/reliability/fatal_faults.h"

#include <algorithm>

namespace fleetpulse::reliability {

void FatalFaults::insert(const Fault& fault) {
  if (fault.is_fatal()) {
    Node& node = nodes_[fault.id.node];
    node.first_by_last_report[{fault.last_fatal_report, fault.id}] = fault.first_fatal_report;
    node.longest = std::max(node.longest, fault.last_fatal_report - fault.first_fatal_report);
  }
}

void FatalFaults::erase(const Fault& fault) {
  if (fault.is_fatal()) {
    nodes_[fault.id.node].first_by_last_report.erase({fault.last_fatal_report, fault.id});
  }
}

std::optional<FatalFaults::Found> FatalFaults::earliest(const std::string& node, Time from,
                                                        Time to) const {
  const auto known = nodes_.find(node);
  if (known == nodes_.end() || to < from) {
    return std::nullopt;
  }
  const auto& [faults, longest] = known->second;
  std::optional<Found> earliest;
  for (auto each = faults.lower_bound({from, FaultId{.time = kDistantPast}});
       each != faults.end() && each->first.first <= to + longest; ++each) {
    const auto& [key, first_report] = *each;
    if (first_report <= to) {
      Found found{std::max(first_report, from), key.second};
      if (!earliest || found < *earliest) {
        earliest = std::move(found);
      }
    }
  }
  return earliest;
}

}  // namespace fleetpulse::reliability
