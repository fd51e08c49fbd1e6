#pragma once

#include "models/reliability/goodput_forecast.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// What every cluster's last 90 days say that a job can expect. It reads each interruption of that
/// time, so keep the result for a minute or so rather than asking for each prediction.
reliability::GoodputForecast goodput_forecast(const state::Snapshot& snapshot);

}  // namespace fleetpulse::answers
