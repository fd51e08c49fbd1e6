#pragma once

// Which attempts held which nodes. Most attempts have a row for each node. A wide one has a row for
// each block of up to a hundred nodes that are named alike, such as `gpu4200` to `gpu4299`, so that
// a hostlist costs about what its ranges do. A block is named as its nodes are, with their last one
// or two digits replaced by a 0. Names with a domain are never in a block.

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "state/tables/schema.h"

namespace fleetpulse::state {

/// By node, end and job.
inline constexpr Table<NodeUse, Name, Time, Name, AttemptIndex> kAttemptsByNode{'u'};
/// By node, when the attempt took it, and job: when the attempt started.
inline constexpr Table<Time, Name, Time, Name, AttemptIndex> kStartsByNode{'v'};
/// By block, end, job and when the attempt took the nodes: when it started, and a byte for each.
inline constexpr Table<std::pair<Time, std::string>, Name, Time, Name, AttemptIndex, Time>
    kAttemptsByBlock{'\x94'};
/// By block, when the attempt took the nodes, and job: a byte for each of them.
inline constexpr Table<std::string, Name, Time, Name, AttemptIndex> kStartsByBlock{'\x95'};

/// The attempt's rows in those tables.
EncodedRows node_use_rows(Name cluster, Name job, AttemptIndex index,
                          const goodput::Attempt& attempt);

// The next two visit the node's own rows in order of time, and then its block's. Returning false
// skips the rest of the one series.

/// The attempts that held `node` and end at `from` or later.
void visit_attempts_on(const View& view, Name cluster, Name node, Time from,
                       absl::FunctionRef<bool(Time end, Name job, AttemptIndex, NodeUse)> visit);
/// The attempts that took `node` at `from` or later. The start of an expired job names no job.
void visit_starts_on(const View& view, Name cluster, Name node, Time from,
                     absl::FunctionRef<bool(Time joined, Name job, AttemptIndex)> visit);

/// When an attempt first took `node`, at `from` or later. kDistantFuture if none did.
Time first_start_on(const View& view, Name cluster, Name node, Time from = kDistantPast);

/// When an attempt first took each node of `block`.
std::map<std::string, Time> first_starts_in(const View& view, Name cluster, Name block);

/// When an attempt first took each node, for the first `most` nodes found.
std::map<std::string, Time> first_starts(const View& view, Name cluster,
                                         std::size_t most = SIZE_MAX);

}  // namespace fleetpulse::state
