#pragma once

#include <string_view>

namespace fleetpulse {

/// Begins the `reason` of a `job.ended` which says that the attempt that starts at its time is also
/// reported under the id that follows, and counts only there. Slurm's array tasks have two ids.
inline constexpr std::string_view kRecordedAsJob = "recorded as job ";

}  // namespace fleetpulse
