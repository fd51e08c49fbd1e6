#include "models/activity/usage.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace fleetpulse::activity {
namespace {

using goodput::Bucket;
using goodput::GpuTime;

constexpr double kJoulesPerKwh = 3.6e6;

GpuTime gpu_seconds(std::int64_t seconds) {
  return goodput::gpu_time(1, std::chrono::seconds{seconds});
}

double ratio_of(GpuTime part, GpuTime whole) {
  return whole > 0 ? std::min(static_cast<double>(part) / static_cast<double>(whole), 1.) : 0;
}

std::optional<double> hours_if_sampled(const Sums& sums, std::int64_t seconds) {
  return sums[Sum::kSampledS] > 0 ? std::optional{goodput::to_gpu_hours(gpu_seconds(seconds))}
                                  : std::nullopt;
}

/// The share of the time that the job's own reports account for, which no sample makes a hang.
double worked_share(const goodput::Totals& totals) {
  using enum Bucket;
  GpuTime worked = 0;
  for (const Bucket bucket : {kProductive, kLost, kCheckpoint, kPaused, kDegraded}) {
    worked += totals.buckets[bucket];
  }
  return ratio_of(worked, totals.allocated);
}

}  // namespace

Usage Usage::of(const Sums& sums, bool is_hung, const goodput::Totals& totals) {
  const auto joules = static_cast<double>(sums[Sum::kJoules]);
  const double lost = ratio_of(totals.buckets[Bucket::kLost], totals.allocated);
  const double hung = is_hung ? 1 - worked_share(totals) : 0;
  const double stalled =
      std::max(hung, ratio_of(totals.buckets[Bucket::kStalled], totals.allocated));
  Usage usage{.sums = sums,
              .hung_s = std::llround(static_cast<double>(sums.busy_s()) * hung),
              .lost_joules = joules * lost,
              .stalled_joules = joules * stalled,
              .idle_joules =
                  static_cast<double>(sums[Sum::kIdleJoules]) * std::max(1 - lost - stalled, 0.)};
  // A job on part of a GPU has the samples of all of it.
  const double wasted = ratio_of(gpu_seconds(sums[Sum::kIdleS] + usage.hung_s),
                                 std::max(totals.allocated, gpu_seconds(sums[Sum::kSampledS])));
  usage.wasted_unreported = goodput::share_of(totals.buckets[Bucket::kUnreported], wasted);
  usage.wrongly_assumed = goodput::share_of(totals.assumed_productive, wasted);
  return usage;
}

std::optional<double> Usage::busy_gpu_hours() const {
  return hours_if_sampled(sums, sums.busy_s());
}

std::optional<double> Usage::idle_gpu_hours() const {
  return hours_if_sampled(sums, sums[Sum::kIdleS]);
}

std::optional<double> Usage::hung_gpu_hours() const {
  return hours_if_sampled(sums, hung_s);
}

std::optional<double> Usage::mean_util() const {
  return sums[Sum::kSampledS] > 0 ? std::optional{sums.mean(Sum::kUtil, Sum::kSampledS) / 100}
                                  : std::nullopt;
}

std::optional<double> Usage::kwh(double joules) const {
  return sums[Sum::kMeteredS] > 0 ? std::optional{joules / kJoulesPerKwh} : std::nullopt;
}

std::optional<double> Usage::coverage(Sum seconds, GpuTime allocated) const {
  return allocated > 0 ? std::optional{ratio_of(gpu_seconds(sums[seconds]), allocated)}
                       : std::nullopt;
}

void Usage::correct_estimate(goodput::Totals& totals) const {
  totals.assumed_productive -= std::min(wrongly_assumed, totals.assumed_productive);
}

Usage& Usage::operator+=(const Usage& other) {
  sums.add(other.sums);
  hung_s += other.hung_s;
  lost_joules += other.lost_joules;
  stalled_joules += other.stalled_joules;
  idle_joules += other.idle_joules;
  wasted_unreported += other.wasted_unreported;
  wrongly_assumed += other.wrongly_assumed;
  return *this;
}

bool mixes_buckets(const goodput::Totals& totals) {
  return std::ranges::any_of(
      std::array{Bucket::kUnreported, Bucket::kLost, Bucket::kStalled}, [&](Bucket bucket) {
        return totals.buckets[bucket] != 0 && totals.buckets[bucket] != totals.allocated;
      });
}

std::optional<double> mfu(const Descriptors& job, std::optional<double> throughput,
                          std::optional<double> peak_tflops) {
  const bool counts_samples = job.unit.empty() || job.unit == kDefaultUnit;
  const double tokens_in_unit = job.unit == "tokens" ? 1 : counts_samples * job.seq_len.value_or(0);
  const double flops = 6 * job.params.value_or(0) * throughput.value_or(0) * tokens_in_unit;
  const double peak = job.gpus.value_or(0) * peak_tflops.value_or(0) * 1e12;
  return flops > 0 && flops <= peak ? std::optional{flops / peak} : std::nullopt;
}

}  // namespace fleetpulse::activity
