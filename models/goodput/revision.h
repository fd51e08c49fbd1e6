#pragma once

#include <optional>

#include "models/goodput/account.h"

namespace fleetpulse::goodput {

/// How far back into an attempt's slices a change of its account reaches. This is what lets a
/// rollback cost the work that it loses, and not the whole attempt.
class Revision {
 public:
  /// Both are accounts of one attempt.
  Revision(const Account& before, const Account& after);

  bool touches_slices() const { return since_ != kDistantFuture; }

  /// Whether this slice, and every earlier one, is booked the same under both accounts.
  bool spares_up_to(const Slice& slice) const;

 private:
  Time since_ = kDistantFuture;
  std::optional<Loss> spared_;  // Here, training up to the step was kept and still is.
};

}  // namespace fleetpulse::goodput
