#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "models/reliability/cluster_nodes.h"

namespace fleetpulse::reliability {

/// What a GPU is doing now. A GPU that is up and free is `spare` where its domain has more GPUs up
/// than a slice takes, and otherwise `idle`. A free GPU on a node that is out of service is `down`.
enum class GpuUse : std::uint8_t { kAllocated, kIdle, kSpare, kDown };

}  // namespace fleetpulse::reliability

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::reliability::GpuUse> =
    names("allocated", "idle", "spare", "down");

namespace fleetpulse::reliability {

/// One NVLink domain: a compute rack of the rack file.
struct Domain {
  std::string rack;
  EnumMap<GpuUse, double> gpus;
  /// GPUs that are up beyond a slice; negative once the domain can no longer form one.
  double margin_gpus = 0;
  std::vector<std::string> nodes_out;  ///< Out of service.
};

struct Capacity {
  std::string cluster;
  EnumMap<GpuUse, double> gpus;
  double slice_gpus = 0;  ///< 0 where none is configured: a slice is then a whole domain.
  std::int64_t domain_count = 0;
  std::int64_t broken_domains = 0;     ///< Domains that cannot form a slice.
  std::int64_t exhausted_domains = 0;  ///< Domains with a node out and no spare node left.
  /// Domains that can form a slice and hold no job. Absent while any job's nodes are not known.
  std::optional<std::int64_t> spare_racks;
  std::vector<Domain> domains;  ///< Least margin first.
};

/// The GPUs that running jobs hold.
struct Allocations {
  std::unordered_map<std::string_view, double> by_node;
  double unplaced = 0;  ///< Of jobs whose nodes are not known.

  /// Spreads a job's GPUs evenly over its `nodes`, whose names must outlive this.
  void add(double gpus, std::span<const std::string> nodes);
};

/// Absent if neither the cluster's nodes nor its size are known.
std::optional<Capacity> capacity_of(const std::string& cluster, const ClusterNodes& nodes,
                                    const ClusterSpec& spec, const Allocations& allocations,
                                    Time now);

}  // namespace fleetpulse::reliability
