#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/predict/model_store.h"
#include "daemon/predict/service.h"
#include "models/inference/model.h"
#include "models/throughput/backtest.h"

namespace fleetpulse::predict {

/// What requests are answered from.
struct Knowledge {
  const throughput::Model& model;
  const std::string& version;  ///< Empty for the untrained model.
  const HardwareCatalog& catalog;
  const throughput::HardwareNames& fleet;
  const reliability::GoodputForecast& forecast;
  std::function<std::vector<throughput::Run>(throughput::Key workload)> runs_of;
  throughput::RuntimeSource runtime_of;
};

/// Answers a body that holds one request or an array of them.
Reply answer(std::string_view body, const Knowledge& knowledge);

/// Answers a body that holds one inference request or an array of them. `version` is empty for the
/// untrained model.
Reply answer_inference(std::string_view body, const inference::Model& model,
                       const std::string& version, const HardwareCatalog& catalog);

/// The body of `/v1/models`. `serving` is the model of `status.version`.
std::string describe(const Status& status, const throughput::Model& serving,
                     const ModelIndex& index);

/// What `backtest --json` prints, and one line of `backtest --rows`.
std::string describe(const throughput::Backtest& backtest,
                     const std::optional<runtime::Scorecard>& runtimes,
                     const std::optional<inference::Scorecard>& latencies);
std::string describe(const throughput::Sample& attempt, const throughput::Review& review,
                     const std::optional<runtime::Forecast>& from_history);

}  // namespace fleetpulse::predict
