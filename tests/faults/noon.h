#pragma once

#include "base/time.h"

namespace fleetpulse {

/// When the events of these tests happen.
inline constexpr Time kNoon = std::chrono::sys_days{std::chrono::year{2026} / 3 / 1} + 12 * kHour;

}  // namespace fleetpulse
