#pragma once

#include "models/goodput/attempt.h"
#include "models/goodput/totals.h"

namespace fleetpulse::goodput {

/// The GPU time that the attempt held within `range`, as a ledger would have it, but without
/// reading a slice. For a running attempt, the range must end where its tail does.
GpuTime allocated_to(const Attempt& attempt, TimeRange range = {});

}  // namespace fleetpulse::goodput
