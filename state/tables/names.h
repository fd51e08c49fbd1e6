#pragma once

// What the store remembers of how events named their nodes and their cluster. These are facts: a
// rebuild keeps them.

#include <cstdint>
#include <string>
#include <vector>

#include "state/tables/table.h"

namespace fleetpulse::state {

/// By short name and full name. The value is `kSeenIndirectly` until an event that names the
/// cluster has used the name, and then empty.
inline constexpr Table<std::string, Name, Name> kFullNodeNames{'Y'};
inline constexpr Name kSeenIndirectly = "adopted";
/// By job and full name: those that the job's events gave. The values are empty.
inline constexpr Table<std::string, Name, Name> kFullNodeNamesOfJobs{'X'};

// Only the cluster `default` has these three. It holds the events that named no cluster.

/// By subject, such as `node gpu01`: those of which an event said `default` in so many words.
inline constexpr Table<std::string, Name> kKeptInDefault{'Z'};
/// By subject: the clusters that know it equally well, as a list for people.
inline constexpr Table<std::string, Name> kDisputes{'U'};
/// Present, and empty, if a commit came in the middle of moving events to their clusters.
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

/// The name under which the cluster has, or would have, the node that a person calls `name`.
std::string stored_node_name(const View& view, Name cluster, Name name);

}  // namespace fleetpulse::state
