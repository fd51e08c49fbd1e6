#pragma once

#include <string_view>

namespace fleetpulse::cli {

/// Writes to stdout as it is. These two throw std::runtime_error if stdout cannot be written.
void print(std::string_view results);
void flush_results();

/// Writes one line to stderr, with any control characters escaped. Any thread may call it.
void complain(std::string_view line);

/// Replaces the line of progress on stderr, if that is a terminal. An empty one erases it, as
/// anything else that is written to the terminal does. Any thread may call it.
void show_progress(std::string_view line);

}  // namespace fleetpulse::cli
