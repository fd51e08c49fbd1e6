#include "base/invariant.h"

#include <fmt/core.h>

#include <stdexcept>

namespace fleetpulse {

void fail_invariant(std::string_view rule, std::source_location where) {
  throw std::logic_error(
      fmt::format("a bug in fleetpulse: \"{}\" does not hold in {}", rule, where.function_name()));
}

}  // namespace fleetpulse
