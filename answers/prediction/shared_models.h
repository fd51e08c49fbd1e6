#pragma once

// The runtime predictor and the goodput forecast are slow to make, so look-ups, finish times and
// the queue share one of each, in the snapshot's memo. A slow one may be of an earlier snapshot.
// Do not call these inside an answer that the memo keeps.

#include <chrono>
#include <cstdint>
#include <memory>

#include "models/reliability/goodput_forecast.h"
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
  std::chrono::nanoseconds cpu_time{};  ///< What it took to make.
};

std::shared_ptr<const SharedRuntimePredictor> shared_runtime_predictor(
    const state::Snapshot& snapshot);
std::shared_ptr<const SharedGoodputForecast> shared_goodput_forecast(
    const state::Snapshot& snapshot);

}  // namespace fleetpulse::answers
