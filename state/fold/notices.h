#pragma once

#include <cstdint>
#include <vector>

#include "connectors/formats/notices.h"

namespace fleetpulse::state {

/// What a decoder had to say about input that it neither used nor refused.
struct Notices {
  EnumMap<formats::SkipReason, std::int64_t> skipped;
  std::vector<formats::Warning> warnings;
};

}  // namespace fleetpulse::state
