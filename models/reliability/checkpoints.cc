#include "models/reliability/checkpoints.h"

#include <cmath>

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

}  // namespace fleetpulse::reliability
