#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/time.h"
#include "models/inference/scorecard.h"
#include "models/runtime/scorecard.h"
#include "models/throughput/scorecard.h"

namespace fleetpulse::answers {

struct RuntimeStatus {
  std::size_t attempts = 0;  ///< Ended attempts that the predictor learned from.
  bool serves_last_two = false;
  /// How the latest attempts to end were predicted at their submission.
  std::optional<runtime::Scorecard> live;
  std::int64_t failures = 0;  ///< Failed trainings.
};

struct InferenceStatus {
  std::string version;  ///< Empty until a model serves.
  std::size_t rows = 0;
  std::int64_t failures = 0;
  /// How the latest samples were predicted by a model that had not seen them.
  std::optional<inference::Scorecard> live;
};

/// How the three predictors are doing. The fields before `runtime` are the throughput model's.
struct PredictorStatus {
  std::string version;  ///< Empty until a model serves.
  bool pinned = false;
  std::optional<Time> trained_at;
  std::size_t rows = 0;
  std::int64_t trainings = 0;  ///< Attempted since start-up, failures included.
  std::int64_t failures = 0;
  /// How the latest finished attempts were predicted by models that had not seen them.
  std::optional<throughput::Scorecard> live;
  RuntimeStatus runtime;
  InferenceStatus inference;
};

}  // namespace fleetpulse::answers
