#pragma once

#include <cstdint>
#include <optional>

#include "base/enum_names.h"

namespace fleetpulse::reliability {

/// The chance of `count` or more, from a Poisson distribution.
double poisson_tail(std::int64_t count, double mean);

/// The chance of at most `count` successes in `trials`.
double binomial_cdf(std::int64_t count, std::int64_t trials, double chance);

/// Events per unit of exposure, with an exact 95% interval. All are absent without exposure.
struct Rate {
  std::optional<double> value;
  std::optional<double> low;
  std::optional<double> high;
};

Rate poisson_rate(std::int64_t count, double exposure);

/// Events over an exposure, such as failures over node-days.
struct Tally {
  std::int64_t count = 0;
  double exposure = 0;
};

/// Whether a rate of failures fell or rose.
enum class Trend : std::uint8_t { kBetter, kSteady, kWorse };

/// A recent rate against the one before it.
struct RateChange {
  Tally recent;
  Tally baseline;
  std::optional<double> ratio;    ///< Absent while the baseline has no event.
  std::optional<double> p_value;  ///< Two-sided. Absent unless both have exposure.
  /// A change counts when p is below 0.001 and one rate is 1.5 times the other or more, since with
  /// many events even a slight drift is significant.
  std::optional<Trend> signal;
};

RateChange rate_change(Tally recent, Tally baseline);

}  // namespace fleetpulse::reliability

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::reliability::Trend> =
    names("better", "steady", "worse");
