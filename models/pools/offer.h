#pragma once

#include <optional>
#include <string_view>

#include "models/learning/key.h"
#include "models/runtime/distribution.h"

namespace fleetpulse::pools {

/// What a job would find if it were submitted to a pool now.
struct Offer {
  learning::Key pool = 0;    ///< 0 where the cluster has none of the hardware.
  std::string_view cluster;  ///< Valid as long as the Fleet that made the offer.
  double installed_gpus = 0;
  double free_gpus = 0;
  bool fits = false;  ///< The pool could hold the job with every node in service.
  std::optional<runtime::Quantiles> wait_s;  ///< Absent if too few GPUs are in service.
  std::optional<bool> has_power;
  double usual_runtime_s = 0;
  /// The job could start now, but for jobs that were just advised to come here.
  bool is_promised_away = false;
};

}  // namespace fleetpulse::pools
