#pragma once

#include <string>

#include "daemon/questions/parameters.h"

namespace fleetpulse::questions {

inline constexpr Parameter kPowerFrom{"from", "TIME",
                                      "Where the range begins (default: 30 days before its end)"};
inline constexpr Parameter kPowerTo{"to", "TIME", "Where it ends (default: the last reading)"};

/// Those two for `cluster`.
TimeRange power_range(const Asking& asking, const std::string& cluster);

/// `plan power`.
Question power_plan_question();

}  // namespace fleetpulse::questions
