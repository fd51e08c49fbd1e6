#pragma once

// One cluster's charges: as the events now give them, and as they were issued.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/cost/closing.h"
#include "models/cost/supply.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// From the start of the cluster's history until now: the time in which its GPUs were watched.
TimeRange watched_time(const state::Snapshot& snapshot, const std::string& cluster);

/// `cost::supply_of`, with the types that the cluster's jobs have used.
std::optional<cost::Supply> load_supply(const state::Snapshot& snapshot, const std::string& cluster,
                                        const reliability::ClusterNodes& nodes);

/// A bill without adjustments for each of `periods`, which are in order and do not overlap. Unheld
/// capacity is worked out only from a `supply`.
std::vector<cost::Bill> read_bills(const state::Snapshot& snapshot, const std::string& cluster,
                                   std::span<const TimeRange> periods, const cost::Grouping& by,
                                   const std::optional<cost::Supply>& supply = {});

/// By month.
using Closings = std::map<std::string, cost::Closing>;

/// By cluster, for `only_cluster` or for all that have events or closings. Of several closings of
/// a month, the earliest of which every part has arrived counts. A cluster that appeared after a
/// month was closed for the whole fleet has that month closed with nothing in it.
std::map<std::string, Closings> load_closings(const state::Snapshot& snapshot,
                                              const std::optional<std::string>& only_cluster,
                                              bool by_job);

}  // namespace fleetpulse::answers
