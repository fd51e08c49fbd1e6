#pragma once

// The schemas of the prediction routes' bodies.

#include "base/json/schema.h"

namespace fleetpulse::answers {

json::Shape prediction_request_shape();
json::Shape prediction_shape();
json::Shape inference_request_shape();
json::Shape inference_prediction_shape();
json::Shape models_shape();

}  // namespace fleetpulse::answers
