#pragma once

#include <cstdint>
#include <vector>

#include "events/notices.h"

namespace fleetpulse::state {

/// The records that a decoder skipped, and its warnings.
struct Notices {
  EnumMap<SkipReason, std::int64_t> skipped;
  std::vector<Warning> warnings;
};

}  // namespace fleetpulse::state
