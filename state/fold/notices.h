#pragma once

#include <cstdint>
#include <vector>

#include "events/notices.h"

namespace fleetpulse::state {

/// What a decoder had to say about input that it neither used nor refused.
struct Notices {
  EnumMap<SkipReason, std::int64_t> skipped;
  std::vector<Warning> warnings;
};

}  // namespace fleetpulse::state
