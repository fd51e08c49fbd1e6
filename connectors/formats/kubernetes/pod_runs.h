#pragma once

// What one snapshot of a Kubernetes pod says of when it held its GPUs.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/json/value.h"
#include "events/job_event.h"

namespace fleetpulse::formats {

struct PodEnd {
  Time time;
  EndState state = EndState::kUnknown;
  std::string reason;
};

/// One run of a pod's main container. Every snapshot gives a run the same times.
struct PodRun {
  std::optional<Time> start;
  std::optional<PodEnd> end;
};

struct PodSnapshot {
  JsonValue pod;
  std::string_view container;  ///< The one whose runs are the pod's.
  bool is_deleted = false;
  Time seen;  ///< Dates an end that the pod gives no time for.
};

/// The previous run, if the pod recalls one, and then the latest. None for a pod that still waits.
std::vector<PodRun> runs_of(const PodSnapshot& snapshot);

/// Nothing for a time that is missing, or is the 1970 that stands for unknown.
std::optional<Time> pod_time(JsonValue value);

}  // namespace fleetpulse::formats
