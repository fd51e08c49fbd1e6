#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "base/time.h"

namespace fleetpulse::reliability {

/// A job laid out in racks, each one NVLink domain of which the job uses a slice.
/// 0 < `slice_gpus` <= `domain_gpus`.
struct Geometry {
  std::int64_t job_gpus = 1;
  std::int64_t domain_gpus = 1;
  std::int64_t slice_gpus = 1;
  std::int64_t spare_racks = 0;

  std::int64_t working_racks() const { return (job_gpus + slice_gpus - 1) / slice_gpus; }
  std::int64_t racks() const { return working_racks() + spare_racks; }
  std::int64_t provisioned_gpus() const { return racks() * domain_gpus; }
  std::int64_t outside_gpus() const { return provisioned_gpus() - job_gpus; }

  /// With as many spare racks as make a `share` of the working ones, rounded up.
  Geometry with_spare_share(double share) const;

  bool operator==(const Geometry&) const = default;
};

/// A time in which one node was broken.
struct NodeOutage {
  static constexpr std::size_t kNoRack = -1;

  TimeRange during;
  std::size_t rack = kNoRack;
};

/// How much of the time a fleet had how many nodes down. Outages come in bursts, so this has a far
/// longer tail than independent failures at the same mean would give.
class OutageProfile {
 public:
  /// `outages` are of a fleet of `nodes`, and overlap `range`, which is not empty. Those of one
  /// node do not overlap each other. `rack_nodes` has the size of each rack that they name.
  OutageProfile(std::span<const NodeOutage> outages, TimeRange range, std::int64_t nodes,
                std::span<const std::int64_t> rack_nodes);

  double mean_nodes_down() const;
  /// The fewest spare nodes that would have covered every outage for a `share` of the time.
  std::int64_t spare_nodes(double share) const;
  /// What `spare_nodes` would be if nodes failed independently.
  std::int64_t spare_nodes_if_independent(double share) const;

  /// The share of time in which enough racks can form a slice, with nodes of `node_gpus`. At each
  /// moment the job loses single nodes and whole racks in the observed fleet's proportions.
  double chance_whole(const Geometry& geometry, std::int64_t node_gpus) const;

 private:
  std::int64_t nodes_;
  std::map<std::int64_t, double> time_by_nodes_down_;  ///< Shares of the range.
  /// Shares of the range, by the nodes in racks that had mostly failed and the nodes down
  /// elsewhere.
  std::map<std::pair<std::int64_t, std::int64_t>, double> time_by_failure_pattern_;
};

struct SpareChoice {
  Geometry geometry;
  double chance_whole = 0;  ///< The share of time in which enough racks can form a slice.
  bool is_asked = false;    ///< The geometry is the one that was asked about.
  bool is_enough = false;   ///< `chance_whole` reaches the confidence.

  /// The share of provisioned GPU time spent training with all of the job's racks.
  double working_share() const;
};

/// `asked`, and for each slice that leaves up to four nodes of a domain spare: the fewest spare
/// racks that reach `confidence`, and the number that gets most from each GPU bought. Best first.
std::vector<SpareChoice> spare_choices(const OutageProfile& outages, const Geometry& asked,
                                       std::int64_t node_gpus, double confidence);

}  // namespace fleetpulse::reliability
