#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <random>

#include "base/time.h"

namespace fleetpulse::simulator {

/// Draws that are the same on every platform. The standard fixes its engines' output, but neither
/// its distributions' nor the last bits of `log` and `exp`, so those are done here in arithmetic.
///
/// Draw at most once in an expression: the order in which operands are evaluated is not fixed.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// In [0, 1).
  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  Duration between(Duration low, Duration high) {
    return from_seconds(uniform(to_seconds(low), to_seconds(high)));
  }
  bool chance(double probability) { return uniform() < probability; }
  std::size_t below(std::size_t count) { return engine_() % count; }

  /// A factor with median 1 whose logarithm is bell-shaped, and within three times `sigma`.
  double spread(double sigma);
  Duration around(Duration median, double sigma) {
    return from_seconds(to_seconds(median) * spread(sigma));
  }

  /// Between `low` and `high`, each order of magnitude as likely as the next.
  double log_uniform(double low, double high);

  /// The wait for something that happens `per_day` times a day; a century where that is never.
  Duration wait(double per_day);

  template <class Range>
  const auto& pick(const Range& range) {
    return range[below(std::size(range))];
  }

  /// One of `range`, in proportion to each element's `weight`.
  template <class Range>
  const auto& pick_weighted(const Range& range) {
    double total = 0;
    for (const auto& each : range) {
      total += each.weight;
    }
    double left = uniform() * total;
    for (const auto& each : range) {
      left -= each.weight;
      if (left < 0) {
        return each;
      }
    }
    return range.back();
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace fleetpulse::simulator
