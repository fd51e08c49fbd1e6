#pragma once

#include <map>
#include <string_view>

#include "daemon/pipeline/snapshot.h"
#include "models/power/stranded.h"

namespace fleetpulse::query {

/// Each board at its reading of least headroom in `range`, which is whole hours.
power::Stranding power_over(const pipeline::Snapshot& snapshot, std::string_view cluster,
                            TimeRange range);

/// The same for each hour or day (`period`) of `range` that has a reading, by its start.
std::map<Time, power::Stranding> power_by_period(const pipeline::Snapshot& snapshot,
                                                 std::string_view cluster, TimeRange range,
                                                 Duration period);

/// Each board at its latest reading.
power::Stranding power_now(const pipeline::Snapshot& snapshot, std::string_view cluster);

}  // namespace fleetpulse::query
