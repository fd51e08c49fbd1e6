#include "models/runtime/finish.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/statistics.h"

namespace fleetpulse::runtime {
namespace {

/// A share of outcomes, and the standard normal distribution's quantile there.
struct Share {
  double share;
  double deviations;
};
constexpr Share kLow{0.1, -1.2816};
constexpr Share kMiddle{0.5, 0};
constexpr Share kHigh{0.9, 1.2816};
constexpr Share kSafe{0.95, 1.6449};

/// A quantile of the sum of a Poisson number of exponential costs, in mean costs. The square root
/// of that sum is close to normal.
double delay_quantile(double expected_count, Share at) {
  if (std::exp(-expected_count) >= at.share) {
    return 0;
  }
  const double root = std::sqrt(expected_count) + at.deviations / std::numbers::sqrt2;
  return std::max(0.0, square(std::max(0.0, root)) - 0.5);
}

/// Work of log-normal length that is interrupted at random.
struct InterruptedWork {
  double median_s;
  double log_deviation;
  const Overhead& overhead;

  /// The spreads from pace and from interruptions are independent, so they add in quadrature.
  double quantile(Share at) const {
    const double count = overhead.interruptions_per_s * median_s;
    const double usual_delay_s = overhead.interruption_cost_s * delay_quantile(count, kMiddle);
    const double by_pace_s = median_s * std::expm1(at.deviations * log_deviation);
    const double by_interruptions_s =
        overhead.interruption_cost_s * delay_quantile(count, at) - usual_delay_s;
    return median_s + usual_delay_s +
           std::copysign(std::hypot(by_pace_s, by_interruptions_s), at.deviations);
  }
};

InterruptedWork work_of(const Quantiles& steady_s, const Overhead& overhead) {
  const double spread = steady_s.p50 > 0 ? std::log(steady_s.p90 / steady_s.p50) : 0;
  return {steady_s.p50 / overhead.steady_goodput, spread / kHigh.deviations, overhead};
}

}  // namespace

Overhead Overhead::of(const reliability::GoodputForecast& forecast, std::string_view cluster,
                      std::string_view canonical_hardware, double gpus) {
  constexpr double kLeastGoodput = 0.01;
  const double goodput = std::clamp(
      forecast.expected_goodput(cluster, canonical_hardware, gpus).value_or(1), kLeastGoodput, 1.0);
  const double per_hour =
      forecast.interruptions_per_hour(cluster, canonical_hardware, gpus).value_or(0);
  // Each interruption costs the assumed time, unless that implies less than the expected goodput.
  const double delay_ratio =
      std::min(per_hour * reliability::ForecastTerms{}.hours_per_interruption, 1 / goodput - 1);
  const double rate = per_hour / to_seconds(kHour);
  return {goodput * (1 + delay_ratio), rate, rate > 0 ? delay_ratio / rate : 0};
}

Quantiles runtime_of_work(const Quantiles& steady_s, const Overhead& overhead) {
  const InterruptedWork work = work_of(steady_s, overhead);
  // P50 is the work over the expected goodput, so that costs and rankings agree with it.
  const double expected_s =
      work.median_s * (1 + overhead.interruptions_per_s * overhead.interruption_cost_s);
  return {std::min(work.quantile(kLow), expected_s), expected_s,
          std::max(work.quantile(kHigh), expected_s)};
}

double safe_limit_of_work(const Quantiles& steady_s, const Overhead& overhead) {
  return as_limit(work_of(steady_s, overhead).quantile(kSafe));
}

Quantiles time_left(const Quantiles& steady_s, const Overhead& overhead) {
  const auto quantile = [&](double bound_s, Share at) {
    const double spread = bound_s == steady_s.p50 ? 0 : std::log(bound_s / steady_s.p50);
    return InterruptedWork{steady_s.p50, std::abs(spread) / kHigh.deviations, overhead}.quantile(
        at);
  };
  return {quantile(steady_s.p10, kLow), quantile(steady_s.p50, kMiddle),
          quantile(steady_s.p90, kHigh)};
}

}  // namespace fleetpulse::runtime
