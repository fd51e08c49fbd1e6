#pragma once

#include <optional>
#include <string>

#include "events/descriptors.h"

namespace fleetpulse::prediction {

/// One way to run a job or to serve a model, which a request wants ranked.
struct Candidate {
  Descriptors differences;  ///< `hardware`, and whatever else differs from the request.
  std::optional<double> cost_per_gpu_hour;
  std::string cluster;  ///< Whose failure rate to expect; by default, the request's.
};

}  // namespace fleetpulse::prediction
