#pragma once

// Activity beside goodput: what samples say of some GPU time, and of the buckets that it is in.

#include <optional>

#include "events/descriptors.h"
#include "models/activity/sums.h"
#include "models/goodput/totals.h"

namespace fleetpulse::activity {

struct Usage {
  Sums sums;
  std::int64_t hung_s = 0;  ///< A part of the busy GPU-seconds.

  // No joule is in two of these.
  double lost_joules = 0;
  double stalled_joules = 0;  ///< Hung time too.
  double idle_joules = 0;

  goodput::GpuTime wasted_unreported = 0;  ///< The unreported time that was idle or hung.
  goodput::GpuTime wrongly_assumed = 0;    ///< What the estimate had taken as useful of that.

  /// Of a stretch of one attempt, which is short or else all in one kind of bucket.
  static Usage of(const Sums& sums, bool is_hung, const goodput::Totals& totals);

  // Each is absent where there is no such sample.
  std::optional<double> busy_gpu_hours() const;
  std::optional<double> idle_gpu_hours() const;
  std::optional<double> hung_gpu_hours() const;
  std::optional<double> mean_util() const;
  std::optional<double> energy_kwh() const { return kwh(static_cast<double>(sums[Sum::kJoules])); }
  std::optional<double> kwh(double joules) const;

  /// The share of `allocated` that has `seconds`. Absent if nothing was allocated.
  std::optional<double> coverage(Sum seconds, goodput::GpuTime allocated) const;

  /// Takes idle and hung time out of the estimate in `totals`, which are of the same GPU time.
  void correct_estimate(goodput::Totals& totals) const;

  Usage& operator+=(const Usage& other);
};

/// Whether only the minutes of this time can tell which of its samples fall in which bucket.
bool mixes_buckets(const goodput::Totals& totals);

/// Model FLOPs utilisation: six operations for each parameter and token, over the GPUs' peak of
/// dense 16-bit operations. `throughput` is in the job's unit. Absent if a figure is missing, or
/// the result is impossible, as it is when only some of the parameters are active.
std::optional<double> mfu(const Descriptors& job, std::optional<double> throughput,
                          std::optional<double> peak_tflops);

}  // namespace fleetpulse::activity
