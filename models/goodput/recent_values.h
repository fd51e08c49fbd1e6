#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>

#include "base/statistics.h"

namespace fleetpulse::goodput {

/// The last 15 values of a series.
struct RecentValues {
  std::array<double, 15> values{};
  std::size_t added = 0;

  void add(double value) { values[added++ % values.size()] = value; }

  /// Absent with fewer than `at_least` values, which is 1 or more.
  std::optional<double> median(std::size_t at_least) const {
    return added < at_least ? std::nullopt
                            : std::optional{median_of_last(std::min(added, values.size()))};
  }

  /// The value `later` places before the newest.
  double before_last(std::size_t later) const {
    return values[(added - 1 - later) % values.size()];
  }

  /// `count` is 1 or more, and no more than are kept.
  double median_of_last(std::size_t count) const {
    auto last = values;
    for (std::size_t later = 0; later < count; ++later) {
      last[later] = before_last(later);
    }
    return median_in_place(std::span(last).first(count));
  }

  bool operator==(const RecentValues&) const = default;
};

}  // namespace fleetpulse::goodput
