#include "answers/reliability/capacity.h"

#include <algorithm>
#include <unordered_map>

#include "answers/reliability/node_records.h"
#include "models/goodput/running_attempt.h"

namespace fleetpulse::answers {
namespace {

using enum GpuUse;

struct Allocations {
  std::unordered_map<std::string_view, double> by_node;
  double unplaced = 0;
};

Allocations allocations_of(const state::Snapshot& snapshot, const std::string& cluster) {
  Allocations gpus;
  for (const auto& running : snapshot.clusters.at(cluster).running) {
    if (snapshot.now > running->silent_from(snapshot.site->rules)) {
      continue;
    }
    const goodput::Attempt& attempt = running->account->attempt;
    const std::vector<std::string>& nodes = attempt.placements.back().nodes;
    gpus.unplaced += nodes.empty() ? attempt.sizes.back().gpus : 0;
    for (const std::string& node : nodes) {
      gpus.by_node[node] += attempt.sizes.back().gpus / static_cast<double>(nodes.size());
    }
  }
  return gpus;
}

/// Every node under its rack's name, with no spares yet.
std::map<std::string_view, Domain> domains_of(const ClusterNodes& cluster,
                                              const Allocations& allocations, Time now) {
  std::map<std::string_view, Domain> racks;
  for (const auto& [name, node] : cluster.nodes) {
    Domain& domain = racks[node.latest.rack];
    if (!node.in_cluster.contains(now)) {
      continue;
    }
    const double gpus = node.latest.gpus.value_or(cluster.gpus_per_node);
    const auto held = allocations.by_node.find(name);
    const double allocated = held == allocations.by_node.end() ? 0 : std::min(held->second, gpus);
    const bool is_out = node.is_out_at(now);
    domain.gpus[kAllocated] += allocated;
    domain.gpus[is_out ? kDown : kIdle] += gpus - allocated;
    if (is_out) {
      domain.nodes_down.push_back(name);
    } else {
      domain.margin_gpus += gpus;
    }
  }
  return racks;
}

void add_domain(Domain& domain, double node_gpus, Capacity& capacity) {
  const double size = domain.gpus[kAllocated] + domain.gpus[kIdle] + domain.gpus[kDown];
  const double slice = capacity.slice_gpus > 0 ? std::min(capacity.slice_gpus, size) : size;
  domain.margin_gpus -= slice;
  domain.gpus[kSpare] = std::clamp(domain.margin_gpus, 0., domain.gpus[kIdle]);
  domain.gpus[kIdle] -= domain.gpus[kSpare];

  const bool is_broken = domain.margin_gpus < 0;
  ++capacity.domain_count;
  capacity.broken_domains += is_broken ? 1 : 0;
  capacity.exhausted_domains +=
      !is_broken && !domain.nodes_down.empty() && domain.margin_gpus < node_gpus ? 1 : 0;
  capacity.spare_racks =
      capacity.spare_racks.value_or(0) + (!is_broken && domain.gpus[kAllocated] == 0 ? 1 : 0);
  capacity.domains.push_back(domain);
}

std::optional<Capacity> capacity_of(const state::Snapshot& snapshot, const std::string& cluster,
                                    std::size_t limit) {
  const ClusterNodes nodes = load_nodes(snapshot, cluster);
  if (nodes.lacks_sound_nodes || (nodes.nodes.empty() && nodes.unseen == 0)) {
    return std::nullopt;
  }
  const ClusterSpec& spec = spec_of(snapshot, cluster);
  const Allocations allocations = allocations_of(snapshot, cluster);
  Capacity capacity{.cluster = cluster, .slice_gpus = spec.slice_gpus.value_or(0)};
  std::map racks = domains_of(nodes, allocations, snapshot.now);
  for (const Rack& rack : spec.racks) {
    if (const auto domain = racks.find(rack.name);
        domain != racks.end() && rack.kind == RackKind::kCompute) {
      domain->second.rack = rack.name;
      add_domain(domain->second, nodes.gpus_per_node, capacity);
    }
  }
  for (const auto& [name, domain] : racks) {
    for (const GpuUse use : all_values<GpuUse>()) {
      capacity.gpus[use] += domain.gpus[use];
    }
  }
  capacity.gpus[kIdle] += static_cast<double>(nodes.unseen) * nodes.gpus_per_node;
  if (allocations.unplaced > 0) {
    capacity.gpus[kAllocated] += allocations.unplaced;
    const double from_idle = std::min(capacity.gpus[kIdle], allocations.unplaced);
    capacity.gpus[kIdle] -= from_idle;
    capacity.gpus[kSpare] -= std::min(capacity.gpus[kSpare], allocations.unplaced - from_idle);
    capacity.spare_racks.reset();
  }
  keep_greatest(capacity.domains, limit, [](const Domain& each) { return -each.margin_gpus; });
  return capacity;
}

}  // namespace

std::vector<Capacity> capacity_now(const state::Snapshot& snapshot, const Selection& selection) {
  std::vector<Capacity> found;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    if (std::optional capacity = capacity_of(snapshot, cluster, selection.limit)) {
      found.push_back(*std::move(capacity));
    }
  }
  return found;
}

}  // namespace fleetpulse::answers
