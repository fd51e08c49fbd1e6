#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>

namespace fleetpulse::goodput {

/// The last 15 values of a series.
struct RecentValues {
  std::array<double, 15> values{};
  std::size_t added = 0;

  void add(double value) { values[added++ % values.size()] = value; }

  /// Absent with fewer than `at_least` values, which is 1 or more.
  std::optional<double> median(std::size_t at_least) const {
    if (added < at_least) {
      return std::nullopt;
    }
    auto sorted = values;
    const std::size_t count = std::min(added, values.size());
    std::sort(sorted.begin(), sorted.begin() + static_cast<std::ptrdiff_t>(count));
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
  }

  bool operator==(const RecentValues&) const = default;
};

}  // namespace fleetpulse::goodput
