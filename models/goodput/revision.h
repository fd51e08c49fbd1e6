#pragma once

#include <optional>

#include "models/goodput/account.h"

namespace fleetpulse::goodput {

/// How far back into an attempt's slices a change of its account reaches. A rollback then books
/// again only the slices that it loses, and not the whole attempt.
class Revision {
 public:
  /// Both are accounts of one attempt.
  Revision(const Account& before, const Account& after);

  bool touches_slices() const { return since_ != kDistantFuture; }

  /// Whether this slice, and every earlier one, is booked the same under both accounts.
  bool spares_up_to(const Slice& slice) const;

 private:
  Time since_ = kDistantFuture;
  std::optional<Loss> spared_;  // In this span, both accounts keep training up to the step.
};

}  // namespace fleetpulse::goodput
