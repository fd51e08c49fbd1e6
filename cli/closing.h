#pragma once

#include "cli/commands.h"

namespace fleetpulse::cli {

/// `statement --close`: keeps the month as it stands, in the store or through the daemon, and
/// returns once it reads as closed there. A month that is closed already is left as it is.
void close_month(const Arguments& arguments, const Config& config);

}  // namespace fleetpulse::cli
