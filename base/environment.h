#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace fleetpulse {

/// Environment variables, by name.
using Environment = std::map<std::string, std::string, std::less<>>;

/// The variables that the process was started with, leaving out any that are empty.
const Environment& process_environment();

/// A variable of `process_environment()`; empty if it is not set.
std::string environment_variable(std::string_view name);

}  // namespace fleetpulse
