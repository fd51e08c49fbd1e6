#pragma once

#include <algorithm>
#include <functional>

namespace fleetpulse::routing {

/// How much longer than on any other hardware a job may be expected to wait for the best.
inline constexpr double kDefaultMaxExtraWaitS = 600;

/// The first of `ranked`, which is not empty, whose wait is within `max_extra_wait_s` of the
/// shortest. Without this rule, every job would queue for the cheapest pool while others stood
/// idle.
template <class Options, class Wait>
auto first_worth_its_wait(const Options& ranked, Wait wait_s, double max_extra_wait_s) {
  const double shortest_s = std::invoke(wait_s, *std::ranges::min_element(ranked, {}, wait_s));
  return std::ranges::find_if(ranked, [&](const auto& option) {
    return std::invoke(wait_s, option) <= shortest_s + max_extra_wait_s;
  });
}

}  // namespace fleetpulse::routing
