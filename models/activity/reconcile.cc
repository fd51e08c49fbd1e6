#include "models/activity/reconcile.h"

#include <algorithm>
#include <cmath>

namespace fleetpulse::activity {

bool refutes_hang(const goodput::Slice& slice, TimeRange hang) {
  // A hang is known to the minute, so its first and last may hold work.
  const TimeRange within{hang.from + kMinute, hang.to - kMinute};
  const bool ends_within = within.from < slice.to && slice.to < within.to;
  const bool overlaps = within.from < slice.to && slice.from < within.to;
  return slice.part == goodput::Part::kTraining && slice.to_step > slice.from_step &&
         (slice.stalled_share > 0 ? ends_within : overlaps);
}

double share_of_gpus(const goodput::Attempt& attempt, Time time) {
  const auto next = std::ranges::upper_bound(attempt.sizes.begin() + 1, attempt.sizes.end(), time,
                                             {}, &goodput::Size::from);
  const double gpus = next[-1].gpus;
  return gpus > 0 ? gpus / std::ceil(gpus) : 1;
}

Usage within_allocation(Usage usage, double share, goodput::GpuTime allocated) {
  using enum Sum;
  const auto seen_s = static_cast<double>(std::max(usage.sums[kSampledS], usage.sums[kMeteredS]));
  const double kept_s =
      std::min(std::round(share * seen_s),
               std::floor(static_cast<double>(allocated) /
                          static_cast<double>(goodput::gpu_time(1, std::chrono::seconds{1}))));
  if (kept_s >= seen_s) {
    return usage;
  }
  const auto scale = [&](std::int64_t& value) {
    value = std::llround(static_cast<double>(value) * kept_s / seen_s);
  };
  for (const Sum sum : all_values<Sum>()) {
    if (sum != kJoules && sum != kIdleJoules) {
      scale(usage.sums[sum]);
    }
  }
  scale(usage.hung_s);
  usage.hung_s = std::min(usage.hung_s, usage.sums.busy_s());
  return usage;
}

}  // namespace fleetpulse::activity
