#pragma once

#include <string>

#include "answers/parameters.h"

namespace fleetpulse::answers {

inline constexpr http::Parameter kPowerFrom{
    "from", "TIME", "Where the range begins (default: 30 days before its end)"};
inline constexpr http::Parameter kPowerTo{"to", "TIME",
                                          "Where it ends (default: the last reading)"};

/// Those two for `cluster`.
TimeRange power_range(const Asking& asking, const std::string& cluster);

/// `plan power`.
Question power_plan_question();

}  // namespace fleetpulse::answers
