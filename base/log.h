#pragma once

#include <cstdint>
#include <string_view>

#include "base/enum_names.h"

namespace fleetpulse {

enum class LogLevel : std::uint8_t { kDebug, kInfo, kWarning, kError };
template <>
inline constexpr auto kNames<LogLevel> = names("debug", "info", "warning", "error");

/// `kAuto` is `kJournal` when stderr goes to journald, and otherwise `kText`.
enum class LogFormat : std::uint8_t { kAuto, kText, kJournal, kJson };
template <>
inline constexpr auto kNames<LogFormat> = names("auto", "text", "journal", "json");

/// Sends the process's log to stderr, from `least` up. Call it before any thread logs.
void start_logging(LogLevel least);

/// Changes the log's format and level, at any time. Returns `format`, with `kAuto` resolved.
LogFormat configure_logging(LogFormat format, LogLevel least);

/// Logs one line, with any control characters escaped. Any thread may call it.
void log(LogLevel level, std::string_view line);

}  // namespace fleetpulse
