#pragma once

#include <optional>

#include "events/time.h"

namespace fleetpulse::render {

/// When a document is of. Both are absent before the first event, and `range` for one about now.
struct Dateline {
  std::optional<Time> as_of;
  std::optional<TimeRange> range;
};

}  // namespace fleetpulse::render
