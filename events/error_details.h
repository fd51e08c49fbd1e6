#pragma once

// The `reason`s of a `job.error` that change whom or what its failure is blamed on.

#include <string_view>
#include <utility>

#include "events/job_event.h"

namespace fleetpulse {

inline constexpr std::string_view kDeviceSideAssert = "device-side assert";
inline constexpr std::string_view kHostOutOfMemory = "host out of memory";

/// Orders errors with the likeliest cause first. A host that ran out of memory comes just before
/// NCCL errors, because a rank that is killed makes NCCL fail on the other ranks.
constexpr std::pair<JobError, bool> precedence(JobError error, std::string_view detail) {
  const bool is_host_oom = error == JobError::kOther && detail == kHostOutOfMemory;
  return {is_host_oom ? JobError::kNcclError : error, !is_host_oom};
}

}  // namespace fleetpulse
