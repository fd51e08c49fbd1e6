#pragma once

#include <functional>
#include <string_view>

#include "base/log.h"

namespace fleetpulse::kafka {

/// Takes one line of the log. Called from any thread; it must not throw. Empty means no log.
using Log = std::function<void(LogLevel, std::string_view)>;

}  // namespace fleetpulse::kafka
