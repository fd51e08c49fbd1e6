#pragma once

#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/time.h"

namespace fleetpulse::share {

/// The GPUs that a cluster has had over time, in service or not.
struct ClusterSize {
  double gpus = 0;  ///< Before the first change.
  std::map<Time, double> gpus_from;

  double at(Time time) const;
  /// The first change after `time`, or kDistantFuture.
  Time next_change(Time time) const;
  /// `range` cut at each change, with the GPUs of each part.
  std::vector<std::pair<TimeRange, double>> parts_of(TimeRange range) const;
  double gpu_hours(TimeRange range) const;
  double most_gpus(TimeRange range) const;
};

/// Some GPUs, and the time in which they were part of a cluster.
struct Installed {
  TimeRange during;
  double gpus = 0;
};

ClusterSize sum_of(std::span<const Installed> parts);

/// Reconciles the sum of the nodes with a configured size, which has no date. If the nodes ever add
/// up to 90% of that size, their changes are kept, and shifted so that the nearest of their sizes
/// equals it. Otherwise some nodes go unreported, and the result is absent.
std::optional<ClusterSize> reconcile_size(ClusterSize of_nodes, double configured_gpus);

}  // namespace fleetpulse::share
