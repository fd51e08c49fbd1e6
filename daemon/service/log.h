#pragma once

#include <cstdint>
#include <string_view>

#include "connectors/kafka/log.h"

namespace fleetpulse {
enum class LogFormat : std::uint8_t;
}

namespace fleetpulse::service {

using kafka::LogLevel;

/// Sends the process's log to stderr, from `least` up. Call it before any thread logs.
void start_logging(LogLevel least);

/// Changes the log's format and level, at any time. Returns `format`, with `kAuto` resolved.
LogFormat configure_logging(LogFormat format, LogLevel least);

/// Logs one line, with any control characters escaped. Any thread may call it.
void log(LogLevel level, std::string_view line);

}  // namespace fleetpulse::service
