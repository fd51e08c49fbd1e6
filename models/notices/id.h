#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "base/time.h"

namespace fleetpulse::notices {

/// A hash that is the same in every process and release, since it is stored and sent.
using Fingerprint = std::uint64_t;

Fingerprint fingerprint_of(std::initializer_list<std::string_view> names, Time time = {});

/// Sixteen hexadecimal digits.
std::string to_id(Fingerprint fingerprint);

/// The id of the incident whose earliest interruption stopped `job` at `time`. It leaves out cause
/// and node, which a fault that is reported late would change.
std::string incident_id(std::string_view cluster, std::string_view job, Time time);

}  // namespace fleetpulse::notices
