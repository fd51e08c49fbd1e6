#pragma once

// `POST /v1/predict`: ranks hardware for a job.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "answers/pools/promises.h"
#include "answers/prediction/candidates.h"
#include "answers/prediction/reply.h"
#include "models/pools/fleet.h"
#include "models/prediction/model_index.h"
#include "models/throughput/evaluation.h"

namespace fleetpulse::answers {

/// The hardware that has run lately, with that of the model, the pools and the catalogue.
SiteHardware hardware_of_site(prediction::HardwareNames recent, const throughput::Model& model,
                              const pools::Fleet& fleet, const HardwareCatalog& catalog);

/// What a throughput look-up is answered from.
struct ThroughputSources {
  const prediction::Serving<throughput::Model>& serving;
  const HardwareCatalog& catalog;
  const SiteHardware& hardware;
  std::function<std::vector<throughput::Run>(throughput::Key workload)> runs_of;
  const reliability::GoodputForecast& forecast;
  const runtime::Predictor& runtimes;
  Time now;
  Time priced_at;  ///< The moment whose prices apply.
  const pools::Fleet& fleet;
  Promises& promises;  ///< Gains the best option of each request that is no dry run.
  throughput::IntervalScales interval_scales{};
};

/// The steps of a look-up. It lives no longer than what its sources refer to.
class ThroughputAdvisor {
 public:
  explicit ThroughputAdvisor(ThroughputSources sources) : sources_(std::move(sources)) {}

  /// Throws BadPredictionRequest.
  throughput::Request read(const RequestReader& reader) const;
  throughput::Advice advise(const throughput::Request& request) const;
  /// Counts a job as on its way to the option's pool.
  void promise(const throughput::Option& option) const;

  const pools::Fleet& fleet() const { return sources_.fleet; }
  std::string_view model_version() const { return sources_.serving.index.serving; }

 private:
  ThroughputSources sources_;
  Promises::Clock::time_point asked_at_ = Promises::Clock::now();
};

/// The fields of a request about one job, which look-ups and routes share.
const std::vector<RequestField>& job_request_fields();
bool is_dry_run(const RequestReader& reader);

using AdviceObserver = std::function<void(const RequestReader&, const throughput::Advice&)>;

/// Answers a body that holds one request, or an array of them. `observe` sees all options of those
/// that name a job and are no dry run.
PredictionReply look_up_throughput(std::string_view body, const ThroughputAdvisor& advisor,
                                   const AdviceObserver& observe = {});

/// One row of `backtest --rows`, as a line of JSON: the option for the hardware that
/// `attempt` ran on. `from_similar_jobs` gives its runtime if its throughput does not.
std::string backtest_row(const throughput::Sample& attempt,
                         const throughput::Evaluation& evaluation,
                         const std::optional<runtime::Forecast>& from_similar_jobs);

}  // namespace fleetpulse::answers
