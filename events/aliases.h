#pragma once

#include <string_view>

namespace fleetpulse {

/// Slurm's array tasks have two ids. A `job.ended` whose `reason` is this prefix and another id
/// says that the attempt which starts at the event's time counts only under that other id.
inline constexpr std::string_view kRecordedAsJob = "recorded as job ";

}  // namespace fleetpulse
