#include "models/throughput/bounds.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/statistics.h"
#include "models/throughput/memory.h"
#include "models/throughput/unit_model.h"

namespace fleetpulse::throughput {
namespace {

struct LogRateBounds {
  double low = 0;
  double high = 0;
  /// Absent if the tokens in a unit are known. Otherwise the roofline, over their likely range.
  std::optional<learning::Normal> over_lengths;
};

std::optional<LogRateBounds> log_rate_bounds(const Setup& setup) {
  constexpr double kLeastOfRoofline = 0.05;
  constexpr double kAdapterGain = 1.5;  // Frozen weights need no gradients.
  // The tokens in a sample, where the job does not say. Small models take short ones too.
  constexpr double kLargeParams = 1e9;
  const Descriptors& job = setup.descriptors;
  const double shortest = job.params >= kLargeParams ? 512 : 64;
  constexpr double kLongest = 8192;

  if (!(setup.spec.tflops > 0) || !(setup.spec.bandwidth_gbs > 0)) {
    return std::nullopt;
  }
  Shape shape = shape_of(job);
  shape.seq_len = job.seq_len.value_or(kLongest);
  const Roofline slow = roofline(shape, *setup.spec.tflops, *setup.spec.bandwidth_gbs);
  if (!slow.absolute) {
    return std::nullopt;
  }
  shape.seq_len = job.seq_len.value_or(shortest);
  LogRateBounds bounds{
      slow.log_rate + std::log(kLeastOfRoofline),
      peak_log_rate(shape, *setup.spec.tflops * (trains_adapters(job) ? kAdapterGain : 1))};
  if (!job.seq_len && job.unit != "tokens") {
    constexpr double kRooflineDeviation = 0.6;
    shape.seq_len = std::sqrt(shortest * kLongest);
    // The log of the length is taken as uniform.
    bounds.over_lengths = {roofline(shape, *setup.spec.tflops, *setup.spec.bandwidth_gbs).log_rate,
                           square(std::log(kLongest / shortest)) / 12 + square(kRooflineDeviation)};
  }
  return bounds;
}

/// The quantiles of what two independent estimates say together.
runtime::Quantiles combined(learning::Normal one, learning::Normal other) {
  const double weight = one.variance / (one.variance + other.variance);
  const double mean = std::lerp(one.mean, other.mean, weight);
  const double half_width = kNormalWidth * std::sqrt(weight * other.variance);
  return {mean - half_width, mean, mean + half_width};
}

}  // namespace

runtime::Quantiles within_roofline(const runtime::Quantiles& log_rates, const Setup& setup) {
  const std::optional<LogRateBounds> bounds = log_rate_bounds(setup);
  if (!bounds) {
    return log_rates;
  }
  const double deviation = (log_rates.p90 - log_rates.p50) / kNormalWidth;
  if (const auto& guess = bounds->over_lengths) {
    return square(deviation) < guess->variance
               ? log_rates
               : combined({log_rates.p50, square(deviation)}, *guess);
  }
  if (log_rates.p90 - log_rates.p10 < bounds->high - bounds->low) {
    // A fleet that confidently says otherwise knows better, as one of mixtures of experts does.
    if (log_rates.p50 > bounds->high || log_rates.p50 < bounds->low) {
      return log_rates;
    }
    return {std::max(log_rates.p10, bounds->low), log_rates.p50,
            std::min(log_rates.p90, bounds->high)};
  }
  const auto share_below = [&](double log_rate) {
    return std::erfc((log_rates.p50 - log_rate) / deviation / std::numbers::sqrt2) / 2;
  };
  const auto at = [&](double share) {
    constexpr int kHalvings = 20;
    const double wanted = std::lerp(share_below(bounds->low), share_below(bounds->high), share);
    double low = bounds->low;
    double high = bounds->high;
    for (int step = 0; step < kHalvings; ++step) {
      const double middle = std::midpoint(low, high);
      (share_below(middle) < wanted ? low : high) = middle;
    }
    return low;
  };
  return {at(0.1), at(0.5), at(0.9)};
}

}  // namespace fleetpulse::throughput
