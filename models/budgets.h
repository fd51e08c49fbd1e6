#pragma once

#include <optional>
#include <string>

#include "events/time.h"

namespace fleetpulse {

/// A team's claim on GPU time: a `weight` among its siblings, or `gpu_hours` in each `period`.
struct Budget {
  std::string team;
  std::string cluster;  ///< Empty means every cluster.
  std::optional<double> weight;
  std::optional<double> gpu_hours;
  std::string period;
  std::optional<Time> from;
};

}  // namespace fleetpulse
