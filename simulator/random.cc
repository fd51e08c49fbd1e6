#include "simulator/random.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace fleetpulse::simulator {
namespace {

constexpr int kSeriesTerms = 12;

double portable_log(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  const double ratio = (fraction - 1) / (fraction + 1);
  double atanh_over_ratio = 0;
  for (int term = kSeriesTerms; term >= 0; --term) {
    atanh_over_ratio = atanh_over_ratio * ratio * ratio + 1.0 / (2 * term + 1);
  }
  return 2 * ratio * atanh_over_ratio + exponent * std::numbers::ln2;
}

double portable_exp(double value) {
  const double exponent = std::round(value / std::numbers::ln2);
  const double rest = value - exponent * std::numbers::ln2;
  double sum = 1;
  for (int term = kSeriesTerms; term > 0; --term) {
    sum = 1 + sum * rest / term;
  }
  return std::ldexp(sum, static_cast<int>(exponent));
}

}  // namespace

double Random::spread(double sigma) {
  // Three draws from [-1, 1) add up to a bell with a variance of 1.
  double bell = 0;
  for (int draw = 0; draw < 3; ++draw) {
    bell += uniform(-1, 1);
  }
  return portable_exp(sigma * bell);
}

double Random::log_uniform(double low, double high) {
  return low * portable_exp(uniform() * portable_log(high / low));
}

Duration Random::wait(double per_day) {
  constexpr double kCenturyDays = 36'500;
  const double days = per_day > 0 ? -portable_log(1 - uniform()) / per_day : kCenturyDays;
  return from_seconds(std::clamp(days, 0.0, kCenturyDays) * to_seconds(kDay));
}

}  // namespace fleetpulse::simulator
