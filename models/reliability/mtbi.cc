#include "models/reliability/mtbi.h"

#include <boost/math/distributions/chi_squared.hpp>

namespace fleetpulse::reliability {

Mtbi mtbi(double allocated_gpu_hours, std::int64_t interruptions) {
  if (allocated_gpu_hours <= 0) {
    return {};
  }
  const auto count = static_cast<double>(interruptions);
  const auto bound = [&](double probability, double degrees_of_freedom) {
    return 2 * allocated_gpu_hours /
           quantile(boost::math::chi_squared{degrees_of_freedom}, probability);
  };
  Mtbi result{.low_gpu_hours = bound(0.975, 2 * count + 2)};
  if (interruptions > 0) {
    result.gpu_hours = allocated_gpu_hours / count;
    result.high_gpu_hours = bound(0.025, 2 * count);
  }
  return result;
}

std::optional<TargetVerdict> against_target(const Mtbi& mtbi, double target_gpu_hours) {
  if (!mtbi.low_gpu_hours) {
    return std::nullopt;
  }
  if (*mtbi.low_gpu_hours >= target_gpu_hours) {
    return TargetVerdict::kMet;
  }
  return mtbi.high_gpu_hours && *mtbi.high_gpu_hours < target_gpu_hours ? TargetVerdict::kMissed
                                                                        : TargetVerdict::kUnclear;
}

std::optional<double> interruptions_per_8k_gpu_day(double allocated_gpu_hours,
                                                   std::int64_t interruptions) {
  constexpr double kGpuHoursPer8kGpuDay = 8192 * 24;
  if (allocated_gpu_hours <= 0) {
    return std::nullopt;
  }
  return static_cast<double>(interruptions) * kGpuHoursPer8kGpuDay / allocated_gpu_hours;
}

}  // namespace fleetpulse::reliability
