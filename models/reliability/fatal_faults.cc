#include "models/reliability/fatal_faults.h"

#include <algorithm>

#include "events/node_name.h"

namespace fleetpulse::reliability {

void FatalFaults::insert(const Fault& fault) {
  if (fault.is_fatal()) {
    auto& [faults, longest] = nodes_[std::string{short_node_name(fault.id.node)}];
    Reported reported{fault.last_fatal_report, fault.id, fault.first_fatal_report};
    longest = std::max(longest, reported.last - reported.first);
    const auto place = std::ranges::upper_bound(faults, reported);
    faults.insert(place, std::move(reported));
  }
}

void FatalFaults::erase(const Fault& fault) {
  if (fault.is_fatal()) {
    std::vector<Reported>& faults = nodes_[std::string{short_node_name(fault.id.node)}].faults;
    const auto found = std::ranges::equal_range(
        faults, Reported{fault.last_fatal_report, fault.id, fault.first_fatal_report});
    faults.erase(found.begin(), found.end());
  }
}

std::optional<FatalFaults::Found> FatalFaults::earliest(const std::string& node, Time from,
                                                        Time to) const {
  const auto known = nodes_.find(std::string{short_node_name(node)});
  if (known == nodes_.end() || to < from) {
    return std::nullopt;
  }
  const auto& [faults, longest] = known->second;
  std::optional<Found> earliest;
  for (auto each = std::ranges::lower_bound(faults, from, {}, &Reported::last);
       each != faults.end() && each->last <= to + longest; ++each) {
    if (each->first <= to && may_be_same_node(each->fault.node, node)) {
      Found found{std::max(each->first, from), each->fault};
      if (!earliest || found < *earliest) {
        earliest = std::move(found);
      }
    }
  }
  return earliest;
}

}  // namespace fleetpulse::reliability
