#pragma once

#include "models/reliability/goodput_forecast.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// The forecast from every cluster's last 90 days. Making it reads each interruption of that time,
/// so cache the result for about a minute and do not call this for each prediction.
reliability::GoodputForecast goodput_forecast(const state::Snapshot& snapshot);

}  // namespace fleetpulse::answers
