#include "answers/reliability/spare_plan.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "answers/reliability/forecast.h"
#include "answers/reliability/node_records.h"

namespace fleetpulse::answers {
namespace {

using reliability::NodeOutage;

constexpr std::size_t kLeastOutages = 20;
constexpr Duration kLeastHistory = 7 * kDay;

/// The outages of several clusters, over the time in which all were watched.
struct Fleet {
  std::vector<NodeOutage> outages;
  std::vector<std::int64_t> rack_nodes;
  TimeRange range;
  std::int64_t nodes = 0;
  double gpus_per_node = kUsualGpusPerNode;
  bool lacks_sound_nodes = false;

  void add(const ClusterNodes& cluster, const ClusterSpec& spec, const std::string& hardware) {
    std::map<std::string_view, std::size_t> racks;
    for (const Rack& rack : spec.racks) {
      racks.emplace(rack.name, rack_nodes.size());
      rack_nodes.push_back(std::ssize(rack.nodes));
    }
    // A cluster that changed size counts at its mean, since its outages are of all that time.
    double node_hours = hardware.empty() ? cluster.unseen_days * to_hours(kDay) : 0;
    bool has_any = false;
    for (const auto& [name, node] : cluster.nodes) {
      if (!hardware.empty() && hardware != node.latest.hardware) {
        continue;
      }
      has_any = true;
      node_hours += to_hours(node.watched.to - node.watched.from);
      const auto rack = racks.find(node.latest.rack);
      for (const TimeRange down : node.broken) {
        outages.push_back({down, rack == racks.end() ? NodeOutage::kNoRack : rack->second});
      }
    }
    if (has_any && !cluster.watched.empty()) {
      nodes += std::llround(node_hours / to_hours(cluster.watched.to - cluster.watched.from));
      range = {std::max(range.from, cluster.watched.from), std::min(range.to, cluster.watched.to)};
      gpus_per_node = cluster.gpus_per_node;
      lacks_sound_nodes = lacks_sound_nodes || cluster.lacks_sound_nodes;
    }
  }
};

Fleet fleet_of(const state::Snapshot& snapshot, const Selection& selection,
               const std::string& hardware) {
  Fleet fleet{.range = selection.range};
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    if (snapshot.clusters.at(cluster).info.last_event[Feed::kFaults]) {
      fleet.add(load_nodes(snapshot, cluster, selection.range), spec_of(snapshot, cluster),
                hardware);
    }
  }
  std::erase_if(fleet.outages, [&](const NodeOutage& outage) {
    return outage.during.to <= fleet.range.from || outage.during.from >= fleet.range.to;
  });
  return fleet;
}

/// Empty if there is enough.
std::string why_too_little(const Fleet& fleet) {
  const auto ended = static_cast<std::size_t>(std::ranges::count_if(
      fleet.outages, [](const NodeOutage& outage) { return outage.during.to != kDistantFuture; }));
  if (ended >= kLeastOutages && fleet.range.to - fleet.range.from >= kLeastHistory) {
    return "";
  }
  return "advice on spares needs 7 days of history with 20 outages that ended, and there " +
         (ended == 1 ? std::string{"is 1"} : "are " + std::to_string(ended)) + " in " +
         std::to_string(fleet.nodes > 0 && !fleet.range.empty()
                            ? (fleet.range.to - fleet.range.from) / kDay
                            : 0) +
         " days";
}

}  // namespace

SparePlan plan_spares(const state::Snapshot& snapshot, const Selection& selection,
                      const SpareRequest& request) {
  const Fleet fleet = fleet_of(snapshot, selection, request.hardware);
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
  const reliability::OutageProfile profile{fleet.outages, fleet.range, nodes, fleet.rack_nodes};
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
    plan.expected_goodput = goodput_forecast(snapshot).expected_goodput(
        selection.cluster.value_or(""), request.hardware, static_cast<double>(geometry->job_gpus));
  }
  return plan;
}

}  // namespace fleetpulse::answers
