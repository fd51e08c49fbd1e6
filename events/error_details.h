#pragma once

// The `reason`s of a `job.error` that change whom or what its failure is blamed on.

#include <string_view>
#include <utility>

#include "events/job_event.h"

namespace fleetpulse {

inline constexpr std::string_view kDeviceSideAssert = "device-side assert";
inline constexpr std::string_view kHostOutOfMemory = "host out of memory";

/// Lowest for the most telling. A rank killed for want of memory makes NCCL fail on the others.
constexpr std::pair<JobError, bool> precedence(JobError error, std::string_view detail) {
  const bool is_host_oom = error == JobError::kOther && detail == kHostOutOfMemory;
  return {is_host_oom ? JobError::kNcclError : error, !is_host_oom};
}

}  // namespace fleetpulse
