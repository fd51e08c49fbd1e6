#pragma once

#include <optional>
#include <vector>

#include "models/goodput/attempt.h"
#include "models/reliability/cause.h"
#include "models/reliability/fault.h"
#include "models/rules.h"

namespace fleetpulse::reliability {
class FatalFaults;
}

namespace fleetpulse::goodput {

/// A stop that nobody planned.
struct Interruption {
  StopKind kind = StopKind::kEnd;
  Time time;
  reliability::Cause cause = reliability::Cause::kUnknown;
  bool infrastructure = false;
  std::optional<reliability::FaultId> fault;  ///< The fault to blame.
  bool repeat = false;             ///< The job's earlier interruption by this fault counts instead.
  std::optional<Failure> failure;  ///< What the job itself said went wrong.

  bool operator==(const Interruption&) const = default;
};

/// The attempt's interruptions in time order, none marked as a repeat.
std::vector<Interruption> interruptions_of(const Attempt& attempt,
                                           const reliability::FatalFaults& faults,
                                           const Rules& rules);

}  // namespace fleetpulse::goodput
