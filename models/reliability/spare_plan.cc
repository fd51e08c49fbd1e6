#include "models/reliability/spare_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace fleetpulse::reliability {
namespace {

constexpr std::int64_t kLeastOutages = 20;
constexpr Duration kLeastHistory = 7 * kDay;

double hours_of(TimeRange range) {
  return to_hours(range.to - range.from);
}

/// A note that the fleet's history is too short for advice. Empty if it is long enough.
std::string why_too_little(const ObservedFleet& fleet) {
  const std::int64_t ended = std::ranges::count_if(
      fleet.outages, [](const NodeOutage& outage) { return outage.during.to != kDistantFuture; });
  const Duration history = fleet.range.to - fleet.range.from;
  if (ended >= kLeastOutages && history >= kLeastHistory) {
    return "";
  }
  return fmt::format(
      "advice on spares needs 7 days of history with 20 outages that ended, and there {} {} in {} "
      "days",
      ended == 1 ? "is" : "are", ended,
      fleet.nodes > 0 && !fleet.range.empty() ? history / kDay : 0);
}

}  // namespace

void ObservedFleet::add(const ClusterNodes& cluster, const ClusterSpec& spec,
                        const std::string& hardware) {
  std::map<std::string_view, std::size_t> racks;
  for (const Rack& rack : spec.racks) {
    racks.emplace(rack.name, rack_nodes.size());
    rack_nodes.push_back(std::ssize(rack.nodes));
  }
  // A cluster that changed size counts at its mean size, since its outages span all that time.
  double node_hours = hardware.empty() ? cluster.unseen_days * 24 : 0;
  bool has_any = false;
  for (const auto& [name, node] : cluster.nodes) {
    if (!hardware.empty() && hardware != node.latest.hardware) {
      continue;
    }
    has_any = true;
    node_hours += hours_of(node.watched);
    const auto rack = racks.find(node.latest.rack);
    for (const TimeRange down : node.downtime.broken) {
      outages.push_back({down, rack == racks.end() ? NodeOutage::kNoRack : rack->second});
    }
  }
  if (has_any && !cluster.watched.empty()) {
    nodes += std::llround(node_hours / hours_of(cluster.watched));
    range = {std::max(range.from, cluster.watched.from), std::min(range.to, cluster.watched.to)};
    gpus_per_node = cluster.gpus_per_node;
    lacks_sound_nodes = lacks_sound_nodes || cluster.lacks_sound_nodes;
  }
}

SparePlan plan_spares(ObservedFleet fleet, const SpareRequest& request) {
  std::erase_if(fleet.outages, [&](const NodeOutage& outage) {
    return outage.during.to <= fleet.range.from || outage.during.from >= fleet.range.to;
  });
  SparePlan plan{.node_gpus = request.node_gpus.value_or(
                     std::max<std::int64_t>(std::llround(fleet.gpus_per_node), 1))};
  if (std::string lack = why_too_little(fleet); !lack.empty()) {
    plan.notes.push_back(std::move(lack));
    return plan;
  }
  const std::string known = std::to_string(fleet.nodes);
  if (request.nodes && *request.nodes < fleet.nodes) {
    plan.notes.push_back("'nodes' is ignored, since " + known + " are known already");
  } else if (!request.nodes && fleet.lacks_sound_nodes) {
    plan.notes.push_back("only the " + known +
                         " nodes that failed are known, which overstates the share that is down; "
                         "give the fleet's size as 'nodes'");
  }
  const std::int64_t nodes = std::max(fleet.nodes, request.nodes.value_or(0));
  const OutageProfile profile{fleet.outages, fleet.range, nodes, fleet.rack_nodes};
  plan.observed = {
      .range = fleet.range,
      .nodes = nodes,
      .outages = std::ssize(fleet.outages),
      .mean_nodes_down = profile.mean_nodes_down(),
      .max_nodes_down = profile.spare_nodes(1),
      .spare_nodes = profile.spare_nodes(request.confidence),
      .spare_nodes_if_independent = profile.spare_nodes_if_independent(request.confidence)};

  if (const auto& geometry = request.geometry) {
    if (geometry->domain_gpus % plan.node_gpus != 0) {
      plan.notes.push_back("no choices are weighed, since a domain is not whole nodes of " +
                           std::to_string(plan.node_gpus) + " GPUs; give 'node_gpus'");
      return plan;
    }
    plan.choices = spare_choices(profile, *geometry, plan.node_gpus, request.confidence);
  }
  return plan;
}

}  // namespace fleetpulse::reliability
