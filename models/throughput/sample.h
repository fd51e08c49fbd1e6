#pragma once

#include <string>

#include "events/descriptors.h"
#include "events/time.h"

namespace fleetpulse::throughput {

/// How fast one finished attempt ran: a row that the predictor learns from.
struct Sample {
  std::string cluster;
  std::string job;
  Time time;  ///< When the attempt ended.
  /// As reported, so aliases and defaults are not applied. Has `gpus`, and never `nodes`.
  Descriptors descriptors;
  double throughput = 0;  ///< The whole job's work per second, in `descriptors.unit`. Positive.
};

}  // namespace fleetpulse::throughput
