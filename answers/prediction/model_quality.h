#pragma once

// How good the predictors are: `GET /v1/models`, and the result of `backtest`.

#include <optional>
#include <string>

#include "answers/prediction/status.h"
#include "models/pools/scorecard.h"
#include "models/prediction/model_index.h"
#include "models/throughput/backtest.h"

namespace fleetpulse::answers {

struct ModelsAnswer {
  PredictorStatus status;
  prediction::Serving<throughput::Model> serving;  ///< The model of `status.version`.
};

struct BacktestAnswer {
  throughput::Backtest throughput;
  std::optional<runtime::Scorecard> runtime;
  std::optional<inference::Scorecard> inference;
  std::optional<pools::Scorecard> wait;
};

/// JSON without a newline.
std::string models_json(const ModelsAnswer& answer);

/// A line of JSON.
std::string backtest_line(const BacktestAnswer& answer);

}  // namespace fleetpulse::answers
