#pragma once

#include "daemon/config/config.h"
#include "daemon/config/section.h"

namespace fleetpulse::config {

/// Reads the tables that describe the fleet into `config.site` and `config.rack_files`: `[rules]`,
/// `[xids]`, `[hardware]`, `[clusters]`, `[classes]`, `[share]` and `[[budgets]]`.
void read_site_tables(Section& top, Config& config);

}  // namespace fleetpulse::config
