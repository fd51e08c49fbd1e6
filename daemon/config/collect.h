#pragma once

#include <vector>

#include "connectors/collectors/settings.h"

namespace fleetpulse::config {

class Section;

/// What a `[[collect]]` table with only a `type` gives.
collectors::Settings default_collector(CollectorType type);

std::vector<collectors::Settings> read_collect_tables(Section& top);

}  // namespace fleetpulse::config
