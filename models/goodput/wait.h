#pragma once

#include "events/job_event.h"

namespace fleetpulse::goodput {

/// A wait in the queue that ended without an attempt, as when the job was cancelled or put on hold.
struct Wait {
  Time from;
  Time to;
  EndState state = EndState::kUnknown;
  Descriptors descriptors;  ///< With the `gpus` that the job asked for, which are more than 0.

  bool operator==(const Wait&) const = default;
};

}  // namespace fleetpulse::goodput
