#pragma once

// What the store remembers of how events named their nodes and their cluster. These are facts: a
// rebuild keeps them.

#include <cstdint>
#include <string>
#include <vector>

#include "state/tables/table.h"

namespace fleetpulse::state {

/// By short name and full name. The value is `kSeenIndirectly` while only events that named no
/// cluster have used the name, and empty afterwards.
inline constexpr Table<std::string, Name, Name> kFullNodeNames{'Y'};
inline constexpr Name kSeenIndirectly = "adopted";
/// By job and full name: the full node names in the job's events. The values are empty.
inline constexpr Table<std::string, Name, Name> kFullNodeNamesOfJobs{'X'};

// Only the cluster `default`, which holds the events that named no cluster, has the next three
// tables.

/// By subject, such as `node gpu01`: the jobs and nodes of events that named `default` explicitly.
inline constexpr Table<std::string, Name> kKeptInDefault{'Z'};
/// By subject: the clusters that match it equally well, as text for a warning.
inline constexpr Table<std::string, Name> kDisputes{'U'};
/// Present if a commit fell in the middle of moving events to their clusters. The value is empty.
inline constexpr Table<std::string> kAssignmentUnderWay{'V'};

inline std::string job_subject(Name job) {
  return "job " + std::string{job};
}

inline std::string node_subject(Name node) {
  return "node " + std::string{node};
}

/// Every full name that the cluster has seen for nodes of this short name.
std::vector<std::string> full_names_of(const View& view, Name cluster, Name short_name);

/// The names under which attempts may have held `node`: its own, and the same with more or less of
/// a domain.
std::vector<std::string> names_in_attempts(const View& view, Name cluster, Name node);

/// The name under which the cluster stores, or would store, the node that a user calls `name`.
std::string stored_node_name(const View& view, Name cluster, Name name);

}  // namespace fleetpulse::state
