#pragma once

// `POST /v1/predict/inference`: ranks hardware for serving a model.

#include <string_view>

#include "answers/prediction/reply.h"
#include "models/inference/model.h"
#include "models/prediction/model_index.h"

namespace fleetpulse::answers {

/// Answers a body that holds one request, or an array of them.
PredictionReply look_up_inference(std::string_view body,
                                  const prediction::Serving<inference::Model>& serving,
                                  const HardwareCatalog& catalog, Time priced_at);

}  // namespace fleetpulse::answers
