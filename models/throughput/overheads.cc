#include "models/throughput/overheads.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "base/statistics.h"

namespace fleetpulse::throughput {

std::optional<double> work_of(const Descriptors& job) {
  const std::string_view unit = job.unit.empty() ? kDefaultUnit : job.unit;
  if (!job.total_steps || unit == "steps") {
    return job.total_steps;
  }
  if (job.batch_size && unit == "samples") {
    return *job.total_steps * *job.batch_size;
  }
  if (job.batch_size && job.seq_len && unit == "tokens") {
    return *job.total_steps * *job.batch_size * *job.seq_len;
  }
  return std::nullopt;
}

std::optional<double> steady_time_s(const Sample& attempt) {
  // An attempt that was quicker resumed another's work, or stopped early. One that was slower had
  // other work than it stated.
  constexpr double kLeastRatio = 0.95;
  constexpr double kGreatestRatio = 4;
  const double steady_s =
      attempt.throughput > 0 ? work_of(attempt.descriptors).value_or(0) / attempt.throughput : 0;
  const double ratio = steady_s > 0 ? to_seconds(attempt.ran) / steady_s : 0;
  return attempt.state == EndState::kCompleted && ratio >= kLeastRatio && ratio <= kGreatestRatio
             ? std::optional{steady_s}
             : std::nullopt;
}

Overheads Overheads::learn(std::span<const Sample> samples) {
  constexpr std::size_t kMostAttempts = 4000;
  constexpr std::size_t kLeastPerBand = 20;
  constexpr std::size_t kMostBands = 8;

  std::vector<std::pair<double, double>> attempts;  // The logs of the steady time and the ratio.
  for (const Sample& sample : std::views::reverse(samples)) {
    if (const auto steady_s = steady_time_s(sample); steady_s && attempts.size() < kMostAttempts) {
      attempts.emplace_back(std::log(*steady_s), std::log(to_seconds(sample.ran) / *steady_s));
    }
  }
  std::ranges::sort(attempts);
  Overheads overheads;
  const std::size_t count = std::min(kMostBands, attempts.size() / kLeastPerBand);
  for (std::size_t band = 0; band < count; ++band) {
    const std::size_t begin = attempts.size() * band / count;
    const auto part =
        std::span{attempts}.subspan(begin, attempts.size() * (band + 1) / count - begin);
    std::vector<double> ratios;
    std::ranges::copy(std::views::values(part), std::back_inserter(ratios));
    overheads.bands.push_back({part[part.size() / 2].first, quantile(ratios, 0.1),
                               quantile(ratios, 0.5), quantile(ratios, 0.9)});
  }
  return overheads;
}

runtime::Quantiles Overheads::added_to(const runtime::Quantiles& steady_s) const {
  if (steady_s.p50 <= 0) {
    return steady_s;
  }
  const double length = std::log(steady_s.p50);
  const auto next = std::ranges::upper_bound(bands, length, {}, &Band::log_steady_s);
  const Band& shorter = next == bands.begin() ? *next : *std::prev(next);
  const Band& longer = next == bands.end() ? shorter : *next;
  const double gap = longer.log_steady_s - shorter.log_steady_s;
  const auto at = [&](double Band::* level) {
    return std::lerp(shorter.*level, longer.*level,
                     gap > 0 ? (length - shorter.log_steady_s) / gap : 0);
  };
  const double usual = at(&Band::p50);
  const double usual_s = steady_s.p50 * std::exp(usual);
  // The rate's error and the overheads' are independent, so they add in quadrature.
  const auto spread = [&](double by_rate_s, double Band::* level) {
    return std::exp(std::hypot(std::log(by_rate_s / steady_s.p50), at(level) - usual));
  };
  return {usual_s / spread(steady_s.p10, &Band::p10), usual_s,
          usual_s * spread(steady_s.p90, &Band::p90)};
}

}  // namespace fleetpulse::throughput
