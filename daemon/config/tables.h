#pragma once

// Readers of the configuration's larger tables, each defined in the file of its subject.

#include "daemon/config/config.h"
#include "daemon/config/section.h"

namespace fleetpulse::config {

/// One `[clusters.NAME]`.
void read_cluster(Section& section, Config& config);

/// Every `[[budgets]]` of the file's top level.
void read_budgets(Section& top, Config& config);

}  // namespace fleetpulse::config
