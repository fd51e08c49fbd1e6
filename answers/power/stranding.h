#pragma once

#include <map>
#include <memory>
#include <span>
#include <string_view>

#include "models/power/profile.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// Inferring parents is costly, so callers that ask for several ranges pass on the first result's
/// hierarchy.
using SharedHierarchy = std::shared_ptr<const power::Hierarchy>;

/// Stranded power with each board at its reading of least headroom in `range`. A null `hierarchy`
/// is worked out.
power::Stranding power_over(const state::Snapshot& snapshot, std::string_view cluster,
                            TimeRange range, SharedHierarchy hierarchy = nullptr);

/// Gives `power`, which is of `range`, each board's energy and the cluster's.
void add_energy(const state::Snapshot& snapshot, std::string_view cluster, TimeRange range,
                power::Stranding& power);

/// As `power_over`, for each hour or day (`period`) of the site's zone that has a reading. `parts`
/// make up the range, and meet wherever such a period begins off the hour.
std::map<Time, power::Stranding> power_by_period(const state::Snapshot& snapshot,
                                                 std::string_view cluster,
                                                 std::span<const TimeRange> parts, Duration period,
                                                 const SharedHierarchy& hierarchy);

/// As `power_over`, with energy and the `profile` of its minutes. That reads sixty times as much.
power::Stranding power_in_detail(const state::Snapshot& snapshot, std::string_view cluster,
                                 TimeRange range, const power::ProfileOptions& options = {});

/// The profile of `now`'s boards in the current minute and the five before it.
power::Profile recent_power_profile(const state::Snapshot& snapshot, std::string_view cluster,
                                    const power::Stranding& now);

/// Stranded power with each board at its latest reading. A silent board is at its peak of the day
/// before it fell silent.
power::Stranding power_now(const state::Snapshot& snapshot, std::string_view cluster);

}  // namespace fleetpulse::answers
