#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace fleetpulse::kafka {

enum class LogLevel : std::uint8_t { kDebug, kInfo, kWarning, kError };

/// Takes one line of the log. Called from any thread; it must not throw. Empty means no log.
using Log = std::function<void(LogLevel, std::string_view)>;

}  // namespace fleetpulse::kafka
