#include "models/goodput/attempt.h"

#include <algorithm>

namespace fleetpulse::goodput {

bool Attempt::has_gpus() const {
  return std::ranges::any_of(sizes, [](const Size& size) { return size.gpus > 0; });
}

double Attempt::warm_up_share(const Slice& slice) const {
  const auto warm_up = std::ranges::upper_bound(warm_ups, slice.from, {}, &WarmUp::to);
  return warm_up != warm_ups.end() && warm_up->from <= slice.from ? warm_up->share : 0;
}

std::optional<double> throughput_at(double steps_per_s, const Descriptors& job) {
  if (job.unit == "steps") {
    return steps_per_s;
  }
  if (job.batch_size && (job.unit.empty() || job.unit == kDefaultUnit)) {
    return steps_per_s * *job.batch_size;
  }
  if (job.batch_size && job.seq_len && job.unit == "tokens") {
    return steps_per_s * *job.batch_size * *job.seq_len;
  }
  return std::nullopt;
}

}  // namespace fleetpulse::goodput
