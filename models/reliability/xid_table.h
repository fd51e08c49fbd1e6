#pragma once

#include "events/node_event.h"
#include "models/rules.h"

namespace fleetpulse::reliability {

inline constexpr std::int64_t kXidRecoveryActionChanged = 154;

struct FaultKind {
  FaultCategory category = FaultCategory::kOther;
  Severity severity = Severity::kFatal;
  RecoveryAction action = RecoveryAction::kReset;  ///< For a fatal fault that states none.

  bool operator==(const FaultKind&) const = default;
};

/// Takes the kind from the event itself, else from the site's rule for its Xid, else from the
/// built-in table. An Xid that neither knows is a warning; a fault with no Xid is fatal.
FaultKind classify(const NodeEvent& fault, const Rules& rules);

}  // namespace fleetpulse::reliability
