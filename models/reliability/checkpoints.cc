#include "models/reliability/checkpoints.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/statistics.h"

namespace fleetpulse::reliability {

double CheckpointedJob::best_interval_s() const {
  const double ratio = write_s / (2 * mtbf_s);
  if (ratio >= 1) {
    return mtbf_s;
  }
  return std::sqrt(2 * write_s * mtbf_s) * (1 + std::sqrt(ratio) / 3 + ratio / 9) - write_s;
}

double CheckpointedJob::goodput(double interval_s) const {
  const double mean_cycle_s =
      mtbf_s * std::exp(restart_s / mtbf_s) * std::expm1((interval_s + write_s) / mtbf_s);
  return interval_s / mean_cycle_s;
}

double CheckpointedJob::saving_gpu_hours_per_day(double interval_s, double gpus) const {
  return std::max(goodput(best_interval_s()) - goodput(interval_s), 0.) * gpus * 24;
}

CheckpointedJob assumed_job(double mtbf_s, std::optional<double> write_s,
                            std::optional<double> restart_s, const Rules& rules) {
  return {mtbf_s, write_s.value_or(std::max(to_seconds(rules.assumed_checkpoint_cost), 1.)),
          restart_s.value_or(to_seconds(rules.assumed_startup))};
}

std::optional<CheckpointTiming> timing_of(std::span<const TimeRange> checkpoints) {
  std::vector<double> intervals_s;
  std::vector<double> writes_s;
  for (std::size_t index = 1; index < checkpoints.size(); ++index) {
    const TimeRange later = checkpoints[index - 1];
    intervals_s.push_back(to_seconds(later.from - checkpoints[index].to));
    writes_s.push_back(to_seconds(later.to - later.from));
  }
  if (intervals_s.empty()) {
    return std::nullopt;
  }
  return CheckpointTiming{*percentile(intervals_s, 0.5), *percentile(writes_s, 0.5)};
}

}  // namespace fleetpulse::reliability
