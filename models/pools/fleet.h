#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/pools/pool.h"

namespace fleetpulse::pools {

/// Every known pool at one instant, indexed for look-ups. Immutable, so any thread may read it.
class Fleet {
 public:
  using Names = std::set<std::string, std::less<>>;
  /// Gives what has been promised on the pool with this key.
  using PromiseSource = std::function<Demand(learning::Key)>;

  Fleet() = default;
  /// `pools` are in order of cluster. `clusters` includes those of unknown size, on which
  /// `other_hardware` has run.
  Fleet(std::vector<Pool> pools, Names clusters, const std::set<std::string>& other_hardware);

  /// Those of `cluster`, or all if it is empty.
  std::span<const Pool> pools(std::string_view cluster = {}) const;
  const Names& clusters() const { return clusters_; }

  /// The offer of `cluster`'s pool for the job's hardware. With an empty `cluster`, that of the
  /// pool where the job would start first. Absent if the job may run where no pool is known.
  std::optional<Offer> offer(std::string_view cluster, const Descriptors& job,
                             std::optional<double> gpu_watts, Time now,
                             const PromiseSource& promised) const;

 private:
  std::vector<Pool> pools_;
  Names clusters_;
  // The hardware names of these two are in lower case.
  std::multimap<std::string, std::size_t> pools_by_hardware_;
  Names other_hardware_;
};

}  // namespace fleetpulse::pools
