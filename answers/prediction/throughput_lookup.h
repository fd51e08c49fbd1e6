#pragma once

// `POST /v1/predict`: ranks hardware for a job.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "answers/pools/promises.h"
#include "answers/prediction/reply.h"
#include "models/pools/fleet.h"
#include "models/prediction/model_index.h"
#include "models/throughput/evaluation.h"

namespace fleetpulse::answers {

/// What a throughput look-up is answered from.
struct ThroughputSources {
  const prediction::Serving<throughput::Model>& serving;
  const HardwareCatalog& catalog;
  prediction::HardwareNames recent_hardware;  ///< May have types that the model has not seen.
  std::function<std::vector<throughput::Run>(throughput::Key workload)> runs_of;
  const reliability::GoodputForecast& forecast;
  const runtime::Predictor& runtimes;
  Time now;
  Time priced_at;  ///< The moment whose prices apply.
  const pools::Fleet& fleet;
  Promises& promises;  ///< Gains the best option of each request that is no dry run.
};

/// Answers a body that holds one request, or an array of them.
PredictionReply look_up_throughput(std::string_view body, ThroughputSources sources);

/// One row of `backtest --rows`, as a line of JSON: the option for the hardware that
/// `attempt` ran on. `from_similar_jobs` gives its runtime if its throughput does not.
std::string backtest_row(const throughput::Sample& attempt,
                         const throughput::Evaluation& evaluation,
                         const std::optional<runtime::Forecast>& from_similar_jobs);

}  // namespace fleetpulse::answers
