#pragma once

#include "models/reliability/goodput_forecast.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// The forecast from every cluster's last 90 days. Making it reads each interruption of that time,
/// so frequent callers use `shared_goodput_forecast`, which caches the result.
reliability::GoodputForecast goodput_forecast(const state::Snapshot& snapshot);

}  // namespace fleetpulse::answers
