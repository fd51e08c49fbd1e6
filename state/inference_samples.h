#pragma once

#include "events/event.h"
#include "state/keys.h"
#include "state/store.h"

namespace fleetpulse::state {

/// Stores the sample, merged with any other of its time and id, or of its whole content.
void add_inference_sample(Store& store, Name cluster, InferenceSample sample);

}  // namespace fleetpulse::state
