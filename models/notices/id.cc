#include "models/notices/id.h"

#include <fmt/core.h>

namespace fleetpulse::notices {

// FNV-1a, with a zero byte after each part.
Fingerprint fingerprint_of(std::initializer_list<std::string_view> names, Time time) {
  constexpr Fingerprint kOffsetBasis = 0xcbf29ce484222325;
  constexpr Fingerprint kPrime = 0x100000001b3;
  Fingerprint hash = kOffsetBasis;
  const auto add = [&](std::string_view part) {
    for (const char byte : part) {
      hash = (hash ^ static_cast<unsigned char>(byte)) * kPrime;
    }
    hash *= kPrime;
  };
  add(std::to_string(time.time_since_epoch().count()));
  for (const std::string_view name : names) {
    add(name);
  }
  return hash;
}

std::string to_id(Fingerprint fingerprint) {
  return fmt::format("{:016x}", fingerprint);
}

std::string incident_id(std::string_view cluster, std::string_view job, Time time) {
  return to_id(fingerprint_of({"incident", cluster, job}, time));
}

}  // namespace fleetpulse::notices
