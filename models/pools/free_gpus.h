#pragma once

#include <cstdint>
#include <map>

namespace fleetpulse::pools {

/// Where a pool's free GPUs are. A job that one node can hold needs one node, and a larger job
/// needs whole nodes. Those must be in one NVLink domain, or else make up whole slices.
struct FreeGpus {
  double total = 0;
  double node_gpus = 0;   ///< Of the largest node. 0 where the nodes are not known.
  double slice_gpus = 0;  ///< The most that a job takes of one domain. 0 without domains.
  std::map<double, std::int64_t> nodes;  ///< How many nodes have each number of GPUs free.
  /// How many domains have each number of GPUs on wholly free nodes. Nodes outside any domain count
  /// as one.
  std::map<double, std::int64_t> domains;

  /// How many jobs of `gpus` each could start at once.
  std::int64_t jobs_that_fit(double gpus) const;
};

}  // namespace fleetpulse::pools
