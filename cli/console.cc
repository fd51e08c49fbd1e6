#include "cli/console.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "answers/text.h"

namespace fleetpulse::cli {
namespace {

void check_written(bool is_written) {
  if (!is_written) {
    throw std::system_error(errno, std::generic_category(), "cannot write to stdout");
  }
}

/// Writes `text` in place of any line of progress. One write keeps threads from mixing.
void overwrite_progress(const std::string& text, bool is_progress) {
  static std::atomic<bool> is_shown = false;
  const char* const erase_line = is_shown.exchange(is_progress) ? "\r\x1b[K" : "";
  std::fputs((erase_line + text).c_str(), stderr);
}

bool can_show_progress() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets the environment.
  const char* const terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && terminal != nullptr && std::string_view(terminal) != "dumb";
}

}  // namespace

void print(std::string_view results) {
  static const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  if (is_terminal) {
    show_progress("");
  }
  check_written(std::fwrite(results.data(), 1, results.size(), stdout) == results.size());
}

void print(const answers::Csv& csv) {
  print(csv.rows);
  for (const std::string& note : csv.notes) {
    complain("Note: " + note);
  }
}

void flush_results() {
  check_written(std::fflush(stdout) == 0);
}

void complain(std::string_view line) {
  overwrite_progress(printable(line) + '\n', false);
}

void show_progress(std::string_view line) {
  static const bool is_possible = can_show_progress();
  if (is_possible) {
    // Wrapping is off meanwhile, since only one row can be erased.
    overwrite_progress(line.empty() ? "" : "\x1b[?7l" + printable(line) + "\x1b[?7h",
                       !line.empty());
  }
}

}  // namespace fleetpulse::cli
