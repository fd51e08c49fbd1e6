#pragma once

// What one snapshot of a Kubernetes pod says of when it held its GPUs.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/json/value.h"
#include "events/job_event.h"

namespace fleetpulse::formats {

/// The reason of a pod that was deleted, and that does not say why.
inline constexpr std::string_view kPodDeleted = "deleted";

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
  bool just_changed = false;  ///< The snapshot was sent because the pod changed.
  Time seen;                  ///< Dates an end that the pod gives no time for.
};

/// The pod's first, previous and latest runs, as far as they differ and its status records them.
/// Empty for a pod that still waits, or that ended at an unknown time.
std::vector<PodRun> runs_of(const PodSnapshot& snapshot);

bool has_final_phase(JsonValue pod);

/// The entry of any object's `status.conditions` that has this type, whatever its status.
JsonValue condition_of(JsonValue object, std::string_view type);

/// A condition's reason and message, as `Unschedulable: 0/2 nodes are available`.
std::string reason_in(JsonValue condition);

/// Nothing for a time that is missing, or is the 1970 that stands for unknown.
std::optional<Time> pod_time(JsonValue value);

}  // namespace fleetpulse::formats
