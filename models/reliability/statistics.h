#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace fleetpulse::reliability {

/// The chance of `count` or more, from a Poisson distribution.
double poisson_tail(std::int64_t count, double mean);

/// The chance of at most `count` successes in `trials`.
double binomial_cdf(std::int64_t count, std::int64_t trials, double chance);

/// The least of `values` that a `share` of them do not exceed. Absent with fewer than `at_least`,
/// which is 1 or more.
std::optional<double> percentile(std::vector<double> values, double share,
                                 std::size_t at_least = 1);

/// Events over an exposure, with an exact 95% interval. Nothing is known without exposure.
struct Rate {
  std::optional<double> value;
  std::optional<double> low;
  std::optional<double> high;
};

Rate poisson_rate(std::int64_t count, double exposure);

struct Tally {
  std::int64_t count = 0;
  double exposure = 0;
};

/// A recent rate against the one before it.
struct RateChange {
  Tally recent;
  Tally baseline;
  std::optional<double> ratio;    ///< Absent while the baseline has no event.
  std::optional<double> p_value;  ///< Two-sided. Absent unless both have exposure.
  /// 1 if the rate rose, −1 if it fell, else 0. A change counts when p is below 0.001 and the rate
  /// has moved by half or more, since with many events even a slight drift is significant.
  std::optional<int> signal;
};

RateChange rate_change(Tally recent, Tally baseline);

}  // namespace fleetpulse::reliability
