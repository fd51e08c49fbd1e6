#pragma once

#include <string_view>

#include "connectors/kafka/log.h"

namespace fleetpulse::service {

using kafka::LogLevel;

/// Sends the process's log to stderr, from `least` up. Call it before any thread logs.
void start_logging(LogLevel least);

/// Logs one line, with any control characters escaped. Any thread may call it.
void log(LogLevel level, std::string_view line);

}  // namespace fleetpulse::service
