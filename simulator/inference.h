#pragma once

#include "simulator/simulator.h"

namespace fleetpulse::simulator {

/// Emits a timed request to one of a few served models at each whole minute of `range`. These hold
/// none of the fleet's GPUs. A minute's sample depends only on that minute.
void sample_inference(TimeRange range, const Sink& sink);

}  // namespace fleetpulse::simulator
