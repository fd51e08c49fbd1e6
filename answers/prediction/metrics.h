#pragma once

#include "answers/metrics/families.h"
#include "answers/prediction/status.h"

namespace fleetpulse::metrics {

void add_predictions(const answers::PredictorStatus& model, Families& families);

}  // namespace fleetpulse::metrics
