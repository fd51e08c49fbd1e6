#include "models/reliability/fatal_faults.h"

#include <algorithm>

#include "events/node_name.h"

namespace fleetpulse::reliability {

FatalFaults::Node& FatalFaults::node_named(const std::string& name) {
  return nodes_[std::string{short_node_name(name)}][name];
}

void FatalFaults::insert(const Fault& fault) {
  if (fault.is_fatal()) {
    Node& node = node_named(fault.id.node);
    node.first_by_last_report[{fault.last_fatal_report, fault.id}] = fault.first_fatal_report;
    node.longest = std::max(node.longest, fault.last_fatal_report - fault.first_fatal_report);
  }
}

void FatalFaults::erase(const Fault& fault) {
  if (fault.is_fatal()) {
    node_named(fault.id.node).first_by_last_report.erase({fault.last_fatal_report, fault.id});
  }
}

std::optional<FatalFaults::Found> FatalFaults::earliest(const std::string& node, Time from,
                                                        Time to) const {
  const auto known = nodes_.find(std::string{short_node_name(node)});
  if (known == nodes_.end() || to < from) {
    return std::nullopt;
  }
  std::optional<Found> first;
  for (const auto& [name, faults] : known->second) {
    std::optional found = may_be_same_node(name, node) ? earliest(faults, from, to) : std::nullopt;
    if (found && (!first || found < first)) {
      first = std::move(found);
    }
  }
  return first;
}

std::optional<FatalFaults::Found> FatalFaults::earliest(const Node& node, Time from, Time to) {
  const auto& [faults, longest] = node;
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
