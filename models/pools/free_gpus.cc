#include "models/pools/free_gpus.h"

#include <algorithm>
#include <cmath>

namespace fleetpulse::pools {
namespace {

/// Allows for the rounding in sums of fractional GPUs.
std::int64_t times_within(double room, double gpus) {
  return static_cast<std::int64_t>(std::min(room / gpus + 1e-9, 1e15));
}

std::int64_t times_within(const std::map<double, std::int64_t>& places, double gpus) {
  double times = 0;
  for (const auto& [room, count] : places) {
    times += static_cast<double>(count) * static_cast<double>(times_within(room, gpus));
  }
  return times_within(times, 1);
}

}  // namespace

std::int64_t FreeGpus::jobs_that_fit(double gpus) const {
  const std::int64_t by_count = times_within(total, gpus);
  if (node_gpus == 0) {
    return by_count;
  }
  if (gpus <= node_gpus) {
    return std::min(by_count, times_within(nodes, gpus));
  }
  if (slice_gpus == 0 || gpus <= slice_gpus) {
    return std::min(by_count, times_within(domains, std::ceil(gpus / node_gpus) * node_gpus));
  }
  const auto slices = static_cast<double>(times_within(domains, slice_gpus));
  return std::min(by_count, times_within(slices, std::ceil(gpus / slice_gpus)));
}

}  // namespace fleetpulse::pools
