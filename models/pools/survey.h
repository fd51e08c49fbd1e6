#pragma once

// Works out a cluster's pools from its nodes, jobs and boards.

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "models/pools/pool.h"
#include "models/power/stranded.h"
#include "models/share/cluster_advice.h"

namespace fleetpulse::pools {

/// How a cluster divides into pools.
class Division {
 public:
  /// Reads only the cluster's size and nodes.
  explicit Division(const share::ClusterState& cluster);

  /// The pools' hardware. One empty name if the nodes do not divide the cluster.
  const std::vector<std::string>& hardware() const { return hardware_; }

  /// The position of the pool with this hardware, or else of the largest.
  std::size_t pool_of(std::string_view hardware) const;

 private:
  std::vector<std::string> hardware_;
  std::size_t largest_ = 0;
};

/// Gives the history of the pool with this name in the cluster's Division. Never null.
using HistorySource = std::function<std::shared_ptr<const PoolHistory>(const std::string&)>;

/// The pools of a cluster whose size is known. Its running jobs' predicted ends are medians.
std::vector<Pool> survey(const share::ClusterState& cluster, const power::Stranding& power,
                         const Site& site, const HistorySource& history_of);

}  // namespace fleetpulse::pools
