#pragma once

#include <cstdint>
#include <string>

#include "events/log_position.h"

namespace fleetpulse::kafka {

/// Consecutive messages that could not be read, and were skipped.
struct Loss {
  TopicPartition partition;
  std::int64_t offset = 0;  ///< The first skipped offset.
  std::int64_t messages = 0;
  std::string cause;  ///< A sentence that names the topic, the partition and the offsets.
};

}  // namespace fleetpulse::kafka
