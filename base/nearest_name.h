#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace fleetpulse {

/// The one of `known` that `name` is most likely a misspelling of, ignoring letter case; nothing if
/// none is close. A name that only lacks its unit (`clock_skew` for `clock_skew_s`) is close.
std::optional<std::string> nearest_name(std::string_view name,
                                        std::span<const std::string_view> known);

}  // namespace fleetpulse
