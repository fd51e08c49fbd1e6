#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/reliability/cluster_nodes.h"
#include "models/reliability/spares.h"

namespace fleetpulse::reliability {

struct SpareRequest {
  std::optional<Geometry> geometry;
  double confidence = 0.99;
  std::optional<std::int64_t> nodes;      ///< The observed fleet's size, if events name only some.
  std::optional<std::int64_t> node_gpus;  ///< By default as observed, else 8.
  std::string hardware;                   ///< Canonical. Empty for any.
};

/// How many nodes were broken at once.
struct ObservedOutages {
  TimeRange range;
  std::int64_t nodes = 0;
  std::int64_t outages = 0;
  double mean_nodes_down = 0;
  std::int64_t max_nodes_down = 0;
  std::int64_t spare_nodes = 0;  ///< Enough for the request's `confidence` of the time.
  std::int64_t spare_nodes_if_independent = 0;
};

struct SparePlan {
  std::int64_t node_gpus = 0;
  std::optional<ObservedOutages> observed;  ///< Absent if the history is too short.
  std::vector<SpareChoice> choices;
  std::vector<std::string> notes;
};

/// The times that nodes of several clusters were broken, taken as one fleet's.
struct ObservedFleet {
  TimeRange range;  ///< Narrowed by `add` to the time in which all the clusters were watched.
  std::vector<NodeOutage> outages;
  std::vector<std::int64_t> rack_nodes;  ///< The size of each rack.
  std::int64_t nodes = 0;
  double gpus_per_node = kUsualGpusPerNode;
  bool lacks_sound_nodes = false;

  /// Adds the cluster's nodes of `hardware`, or all of them if that is empty.
  void add(const ClusterNodes& cluster, const ClusterSpec& spec, const std::string& hardware);
};

/// How many spares the fleet's outages call for.
SparePlan plan_spares(ObservedFleet fleet, const SpareRequest& request);

}  // namespace fleetpulse::reliability
