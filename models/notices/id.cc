#include "models/notices/id.h"

#include <fmt/core.h>

#include "models/learning/key.h"

namespace fleetpulse::notices {

Fingerprint fingerprint_of(std::initializer_list<std::string_view> names, Time time) {
  // A zero byte ends each part, so that ("ab", "c") and ("a", "bc") differ.
  std::string parts = std::to_string(time.time_since_epoch().count()) + '\0';
  for (const std::string_view name : names) {
    parts.append(name).push_back('\0');
  }
  return learning::key_of(parts);
}

std::string to_id(Fingerprint fingerprint) {
  return fmt::format("{:016x}", fingerprint);
}

std::string incident_id(std::string_view cluster, std::string_view job, Time time) {
  return to_id(fingerprint_of({"incident", cluster, job}, time));
}

}  // namespace fleetpulse::notices
