#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "base/environment.h"
#include "base/time.h"

namespace fleetpulse::collectors {

/// Another program, which is run without a shell.
struct Command {
  std::vector<std::string> words;  ///< The first is looked up in this process's PATH.
  Environment environment;
  Duration timeout = kMinute;
  bool may_print_secrets = false;  ///< If so, errors do not quote its stderr.
};

/// This process's variables, less fleetpulse's own, which may be tokens.
Environment inherited_environment();

/// Runs the command to its end, and returns its stdout. Throws std::runtime_error unless it exits
/// with 0. It is killed, with its children, at the timeout or soon after a stop is requested.
std::string output_of(const Command& command, const std::stop_token& stop);

}  // namespace fleetpulse::collectors
