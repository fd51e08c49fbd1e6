#pragma once

#include <vector>

#include "models/goodput/attempt.h"
#include "models/goodput/wait.h"

namespace fleetpulse::state {

/// What stands in for a stretch of a job's events once retention has let them go.
struct SealedStretch {
  std::vector<goodput::Attempt> finished;  ///< Those that a later attempt followed within it.
  std::vector<goodput::Slice> slices;
  std::vector<JobEvent> sampled_events;  ///< For charts. They are never folded.
  std::vector<goodput::Wait> waits;
  /// The times of its events outside every attempt and wait, by which their repeats are known.
  std::vector<Time> other_event_times;

  bool operator==(const SealedStretch&) const = default;
};

}  // namespace fleetpulse::state
