#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace fleetpulse::learning {

constexpr double square(double value) {
  return value * value;
}

/// The value that `share` of `values` lie below, interpolated. `values` is not empty.
inline double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                   position - std::floor(position));
}

inline double median(std::vector<double> values) {
  return quantile(std::move(values), 0.5);
}

/// A weighted average of `measured`, from `count` observations, and `assumed`, which is worth
/// `assumed_count` of them.
constexpr double shrink(double measured, std::size_t count, double assumed, double assumed_count) {
  const auto weight = static_cast<double>(count);
  return (measured * weight + assumed * assumed_count) / (weight + assumed_count);
}

}  // namespace fleetpulse::learning
