#pragma once

#include <string_view>

#include "answers/csv.h"

namespace fleetpulse::cli {

/// Writes to stdout, unescaped. `print` and `flush_results` throw std::runtime_error if stdout
/// cannot be written.
void print(std::string_view results);
void flush_results();

/// Prints the rows, and writes the notes to stderr.
void print(const answers::Csv& csv);

/// Writes one line to stderr, with any control characters escaped. Any thread may call it.
void complain(std::string_view line);

/// Replaces the progress line on stderr, if that is a terminal. An empty `line` erases it, and so
/// does any other output to the terminal. Any thread may call it.
void show_progress(std::string_view line);

}  // namespace fleetpulse::cli
