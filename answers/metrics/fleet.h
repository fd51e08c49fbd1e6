#pragma once

#include "answers/metrics/families.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::metrics {

/// Adds the goodput, reliability and power of every cluster.
void add_fleet(const state::Snapshot& snapshot, Families& families);

}  // namespace fleetpulse::metrics
