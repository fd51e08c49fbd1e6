#include "daemon/cli/console.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "daemon/render/text.h"

namespace fleetpulse::cli {
namespace {

void check_written(bool is_written) {
  if (!is_written) {
    throw std::system_error(errno, std::generic_category(), "cannot write to stdout");
  }
}

}  // namespace

void print(std::string_view results) {
  check_written(std::fwrite(results.data(), 1, results.size(), stdout) == results.size());
}

void flush_results() {
  check_written(std::fflush(stdout) == 0);
}

void complain(std::string_view line) {
  std::fputs((render::printable(line) + '\n').c_str(), stderr);
}

}  // namespace fleetpulse::cli
