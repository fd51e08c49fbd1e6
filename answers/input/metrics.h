#pragma once

#include "answers/metrics/families.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::metrics {

void add_input(const state::InputCounters& counters, Families& families);

}  // namespace fleetpulse::metrics
