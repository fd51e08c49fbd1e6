#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "models/reliability/cluster_nodes.h"

namespace fleetpulse::cost {

/// The GPUs that a cluster has had, by canonical hardware. The name is empty where it is unknown.
using Supply = std::map<std::string, share::ClusterSize>;

/// Absent if the cluster's size is not known. It is divided by type if every node states one, they
/// differ, and they include all that jobs have `used`. Otherwise it is all of the configured type,
/// or else of the only one that nodes and jobs name.
std::optional<Supply> supply_of(const reliability::ClusterNodes& cluster, const ClusterSpec& spec,
                                const std::set<std::string>& used);

}  // namespace fleetpulse::cost
