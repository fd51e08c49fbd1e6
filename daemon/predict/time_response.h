#pragma once

// The JSON of runtime and inference quality.

#include <optional>

#include "daemon/predict/json_values.h"

namespace fleetpulse::predict {

/// Null for nothing.
Json encode_scorecard(const std::optional<runtime::Scorecard>& card);
Json encode_scorecard(const std::optional<inference::Scorecard>& card);

/// Their parts of `/v1/models`.
Json encode_status(const RuntimeStatus& status);
Json encode_status(const InferenceStatus& status);

}  // namespace fleetpulse::predict
