#pragma once

#include "events/node_event.h"
#include "models/rules.h"

namespace fleetpulse::reliability {

inline constexpr std::int64_t kXidRecoveryActionChanged = 154;

struct FaultKind {
  FaultCategory category = FaultCategory::kOther;
  Severity severity = Severity::kFatal;
  RecoveryAction action = RecoveryAction::kReset;  ///< If it is fatal, and states none.

  bool operator==(const FaultKind&) const = default;
};

/// What a reported fault is: as it says itself, else as the site reads its Xid, else as the
/// built-in table does. An Xid that neither knows is a warning; a fault without one is fatal.
FaultKind classify(const NodeEvent& fault, const Rules& rules);

}  // namespace fleetpulse::reliability
