#pragma once

#include <string>

#include "answers/parameters.h"

namespace fleetpulse::answers {

Question power_question();
Question power_plan_question();

inline constexpr http::Text kPowerFrom{"from", "TIME",
                                       "Where the range begins (default: 30 days before its end)"};
inline constexpr http::Text kPowerTo{"to", "TIME", "Where it ends (default: the last reading)"};

/// `from` and `to`, with the defaults that `cluster`'s last reading gives.
TimeRange power_range(const Asking& asking, const std::string& cluster);

}  // namespace fleetpulse::answers
