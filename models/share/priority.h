#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "models/budgets.h"

namespace fleetpulse::share {

/// A priority's rank; greater is more urgent. It is the position in the site's `priorities`, if
/// there are any. Otherwise a number ranks as itself, and the words from `lowest` to `critical`
/// rank around `normal` at 0. Anything else has no rank.
std::optional<double> rank_of(std::string_view priority, const ShareSettings& settings);

/// The last of the site's `priorities`, or else the most urgent that was `seen`. A word below
/// `high` gives `high`. Absent if no priority that was seen has a rank.
std::optional<std::string> top_priority(std::span<const std::string> seen,
                                        const ShareSettings& settings);

}  // namespace fleetpulse::share
