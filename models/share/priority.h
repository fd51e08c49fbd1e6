#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "models/budgets.h"

namespace fleetpulse::share {

/// Greater is more urgent. It is a place in the site's `priorities`, if it has any. Otherwise a
/// number is itself, and the usual words lie around `normal` at 0. Anything else has no rank.
std::optional<double> rank_of(std::string_view priority, const ShareSettings& settings);

/// The last of the site's `priorities`; else the most urgent that was `seen`, but no word below
/// `high`. Absent if none that was seen has a rank.
std::optional<std::string> top_priority(std::span<const std::string> seen,
                                        const ShareSettings& settings);

}  // namespace fleetpulse::share
