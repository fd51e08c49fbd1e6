#pragma once

// What GPU time costs. All money is in `Site::currency`.

#include <optional>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "models/site.h"

namespace fleetpulse::cost {

/// The price of a GPU-hour at `time`, or null. An empty `hardware` means the cluster's own type.
std::optional<double> price_at(const Site& site, std::string_view cluster,
                               std::string_view hardware, Time time);

/// The cost of `gpu_hours` spread evenly over `during`, or spent at its start if it is empty. Null
/// if any part of `during` has no price.
std::optional<double> cost_of(const Site& site, std::string_view cluster, std::string_view hardware,
                              double gpu_hours, TimeRange during);

/// `range`, cut wherever a rate of `cluster` changes: any hardware's price, or electricity's price
/// or carbon intensity.
std::vector<TimeRange> spans_of_equal_rates(const Site& site, std::string_view cluster,
                                            TimeRange range);

}  // namespace fleetpulse::cost
