#pragma once

#include "daemon/metrics/families.h"
#include "daemon/pipeline/snapshot.h"

namespace fleetpulse::metrics {

/// Adds the goodput, reliability and power of every cluster.
void add_fleet(const pipeline::Snapshot& snapshot, Families& families);

}  // namespace fleetpulse::metrics
