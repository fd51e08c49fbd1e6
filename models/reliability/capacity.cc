#include "models/reliability/capacity.h"

#include <algorithm>
#include <map>

namespace fleetpulse::reliability {
namespace {

using enum GpuUse;

/// The nodes' GPUs by rack. Until `add_domain`, none is spare and `margin_gpus` counts all that are
/// up.
std::map<std::string_view, Domain> domains_of(const ClusterNodes& cluster,
                                              const Allocations& allocations, Time now) {
  std::map<std::string_view, Domain> racks;
  for (const auto& [name, node] : cluster.nodes) {
    Domain& domain = racks[node.latest.rack];
    if (!node.in_cluster.contains(now)) {
      continue;
    }
    const double gpus = cluster.gpus_of(node);
    const auto held = allocations.by_node.find(name);
    const double allocated = held == allocations.by_node.end() ? 0 : std::min(held->second, gpus);
    const bool is_out = node.is_out_at(now);
    domain.gpus[kAllocated] += allocated;
    domain.gpus[is_out ? kDown : kIdle] += gpus - allocated;
    if (is_out) {
      domain.nodes_out.push_back(name);
    } else {
      domain.margin_gpus += gpus;
    }
  }
  return racks;
}

/// Takes a slice off the domain's margin, sets its spares, and counts it in `capacity`.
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
      !is_broken && !domain.nodes_out.empty() && domain.margin_gpus < node_gpus ? 1 : 0;
  capacity.spare_racks =
      capacity.spare_racks.value_or(0) + (!is_broken && domain.gpus[kAllocated] == 0 ? 1 : 0);
  capacity.domains.push_back(domain);
}

}  // namespace

void Allocations::add(double gpus, std::span<const std::string> nodes) {
  unplaced += nodes.empty() ? gpus : 0;
  for (const std::string& node : nodes) {
    by_node[node] += gpus / static_cast<double>(nodes.size());
  }
}

std::optional<Capacity> capacity_of(const std::string& cluster, const ClusterNodes& nodes,
                                    const ClusterSpec& spec, const Allocations& allocations,
                                    Time now) {
  if (nodes.lacks_sound_nodes || (nodes.nodes.empty() && nodes.unseen == 0)) {
    return std::nullopt;
  }
  Capacity capacity{.cluster = cluster, .slice_gpus = spec.slice_gpus.value_or(0)};
  std::map racks = domains_of(nodes, allocations, now);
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
  std::ranges::stable_sort(capacity.domains, {}, &Domain::margin_gpus);
  return capacity;
}

}  // namespace fleetpulse::reliability
