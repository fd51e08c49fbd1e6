#pragma once

// These models are slow to make, so look-ups, finish times, plans and the queue share one of each,
// in the snapshot's memo. Any may come from an earlier snapshot. Do not call these inside a
// memoised answer: its renewal has an empty memo, and would remake them.

#include <chrono>
#include <cstdint>
#include <memory>

#include "models/reliability/goodput_forecast.h"
#include "models/runtime/pace_errors.h"
#include "models/runtime/predictor.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

struct SharedRuntimePredictor {
  runtime::Predictor predictor;
  std::int64_t ended_attempts = 0;  ///< In the snapshot that the predictor learned from.
  learning::Key catalog = 0;        ///< The fingerprint of that snapshot's hardware catalogue.

  bool is_up_to_date_with(const state::Snapshot& snapshot) const;
};

struct SharedGoodputForecast {
  reliability::GoodputForecast forecast;
  std::chrono::nanoseconds cpu_time{};  ///< Spent on making the forecast.
};

std::shared_ptr<const SharedRuntimePredictor> shared_runtime_predictor(
    const state::Snapshot& snapshot);
std::shared_ptr<const SharedGoodputForecast> shared_goodput_forecast(
    const state::Snapshot& snapshot);
std::shared_ptr<const runtime::PaceErrors> shared_pace_errors(const state::Snapshot& snapshot);

}  // namespace fleetpulse::answers
