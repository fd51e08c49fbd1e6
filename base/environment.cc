#include "base/environment.h"

#include <unistd.h>

#include "base/text.h"

namespace fleetpulse {

const Environment& process_environment() {
  static const Environment variables = [] {
    Environment found;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
      std::string_view value = *entry;
      const std::string_view name = take_until(value, '=');
      if (!value.empty()) {
        found.emplace(name, value);
      }
    }
    return found;
  }();
  return variables;
}

std::string environment_variable(std::string_view name) {
  const auto found = process_environment().find(name);
  return found == process_environment().end() ? "" : found->second;
}

}  // namespace fleetpulse
