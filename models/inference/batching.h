#pragma once

#include <map>
#include <span>
#include <stop_token>

#include "models/inference/timing_model.h"

namespace fleetpulse::inference {

/// How servers batch, by scope: the fleet, a stack, or a model on that stack.
using BatchingByScope = std::map<Key, Batching>;

/// That of the narrowest scope that has one.
Batching batching_of(const Deployment& deployment, const BatchingByScope& scopes);

/// Finds the batching that best explains the timings. A scope gets its own only where that fits
/// clearly better than the next wider one's. Throws learning::Cancelled on a stop request.
BatchingByScope fit_batching(const EnumMap<Timing, std::vector<Measurement>>& measurements,
                             const std::stop_token& stop);

}  // namespace fleetpulse::inference
