#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace fleetpulse {

constexpr double square(double value) {
  return value * value;
}

/// The value that `share` of `values` lie below, interpolated. `values` is not empty.
double quantile(std::vector<double> values, double share);

/// Reorders `values`, which is not empty.
double median_in_place(std::span<double> values);

inline double median(std::vector<double> values) {
  return median_in_place(values);
}

/// The least of `values` that a `share` of them do not exceed: unlike `quantile`, always a value
/// that was seen. Absent with fewer than `at_least` values, which is 1 or more.
std::optional<double> percentile(std::vector<double> values, double share,
                                 std::size_t at_least = 1);

/// A weighted average of `measured`, from `count` observations, and `assumed`, which is worth
/// `assumed_count` of them.
constexpr double shrink(double measured, std::size_t count, double assumed, double assumed_count) {
  const auto weight = static_cast<double>(count);
  return (measured * weight + assumed * assumed_count) / (weight + assumed_count);
}

}  // namespace fleetpulse
