#include "models/reliability/statistics.h"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>

#include "models/reliability/mtbi.h"

namespace fleetpulse::reliability {
namespace {

constexpr double kSignalPValue = 0.001;
constexpr double kSignalRatio = 1.5;

// Long doubles take several times as long, for digits that no count of failures supports.
constexpr boost::math::policies::policy<boost::math::policies::promote_double<false>> kInDoubles;

}  // namespace

double poisson_tail(std::int64_t count, double mean) {
  return count <= 0 ? 1 : boost::math::gamma_p(static_cast<double>(count), mean, kInDoubles);
}

double binomial_cdf(std::int64_t count, std::int64_t trials, double chance) {
  if (count < 0 || count >= trials) {
    return count < 0 ? 0 : 1;
  }
  return boost::math::ibetac(static_cast<double>(count + 1), static_cast<double>(trials - count),
                             std::clamp(chance, 0., 1.), kInDoubles);
}

Rate poisson_rate(std::int64_t count, double exposure) {
  if (exposure <= 0) {
    return {};
  }
  const Mtbi between = mtbi(exposure, count);
  return {.value = static_cast<double>(count) / exposure,
          .low = between.high_gpu_hours ? 1 / *between.high_gpu_hours : 0,
          .high = 1 / *between.low_gpu_hours};
}

RateChange rate_change(Tally recent, Tally baseline) {
  RateChange change{recent, baseline};
  if (recent.exposure <= 0 || baseline.exposure <= 0) {
    return change;
  }
  // If the rate is unchanged, events fall into the two periods in proportion to their exposures.
  const std::int64_t total = recent.count + baseline.count;
  const double share = recent.exposure / (recent.exposure + baseline.exposure);
  change.p_value = std::min({1., 2 * binomial_cdf(recent.count, total, share),
                             2 * binomial_cdf(baseline.count, total, 1 - share)});
  const double now = static_cast<double>(recent.count) / recent.exposure;
  const double before = static_cast<double>(baseline.count) / baseline.exposure;
  if (before > 0) {
    change.ratio = now / before;
  }
  change.signal = Trend::kSteady;
  if (*change.p_value < kSignalPValue &&
      std::max(now, before) >= kSignalRatio * std::min(now, before)) {
    change.signal = now > before ? Trend::kWorse : Trend::kBetter;
  }
  return change;
}

}  // namespace fleetpulse::reliability
