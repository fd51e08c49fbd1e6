#pragma once

#include <string_view>
#include <vector>

#include "daemon/config/config.h"

namespace fleetpulse {

/// The keys and tables that differ between `running` and `wanted`, and that a daemon reads only
/// when it starts.
std::vector<std::string_view> changes_needing_restart(const Config& running, const Config& wanted);

}  // namespace fleetpulse
