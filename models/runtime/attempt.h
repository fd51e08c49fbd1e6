#pragma once

#include <optional>
#include <string>

#include "base/time.h"
#include "events/descriptors.h"
#include "events/job_event.h"

namespace fleetpulse::runtime {

/// One attempt of a job, as a scheduler records it: a row that the predictor learns from.
struct Attempt {
  std::string cluster;
  std::string job;
  Descriptors descriptors;  ///< With canonical hardware.
  Time submitted;           ///< The start, where no wait is known.
  Time started;
  std::optional<Time> ended;
  EndState state = EndState::kUnknown;
  bool is_first =
      true;  ///< Whether it is its job's first. Later ones do only the rest of the work.
  bool is_wait_known = false;
};

}  // namespace fleetpulse::runtime
