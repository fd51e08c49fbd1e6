#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/time.h"
#include "models/notices/kind.h"

namespace fleetpulse::metrics {

class Families;

/// The counts are since the daemon started.
struct ReceiverHealth {
  std::int64_t attempts = 0;
  std::int64_t failures = 0;
  std::int64_t delivered = 0;
  std::int64_t dropped = 0;
  std::int64_t pending = 0;
  bool is_up = true;
};

struct NoticeHealth {
  EnumMap<notices::Kind, std::int64_t> open;
  std::optional<Time> last_check;
  double check_cpu_s = 0;
  bool is_saved = true;
  std::map<std::string, ReceiverHealth> receivers;  ///< By name.
};

void add_notices(const NoticeHealth& health, Families& families);

}  // namespace fleetpulse::metrics
