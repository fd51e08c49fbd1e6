#pragma once

#include <source_location>
#include <string_view>

namespace fleetpulse {

/// Throws std::logic_error, which names the rule and where it is checked.
[[noreturn]] void fail_invariant(std::string_view rule, std::source_location where);

/// Checks, in every build, a rule that only a mistake in fleetpulse can break; bad input is an
/// error of its own. A broken rule stops the fold before its figures are stored.
inline void invariant(bool holds, std::string_view rule,
                      std::source_location where = std::source_location::current()) {
  if (!holds) [[unlikely]] {
    fail_invariant(rule, where);
  }
}

}  // namespace fleetpulse
