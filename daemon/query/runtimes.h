#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "daemon/pipeline/snapshot.h"
#include "models/reliability/goodput_forecast.h"
#include "models/runtime/predictor.h"

namespace fleetpulse::query {

/// The `max_rows` attempts that ended last or still run, of all clusters, in order of their ends.
std::vector<runtime::Attempt> newest_attempts(const pipeline::Snapshot& snapshot,
                                              std::size_t max_rows);

/// The `max_rows` newest that are kept, of all clusters, oldest first.
std::vector<InferenceSample> newest_inference_samples(const pipeline::Snapshot& snapshot,
                                                      std::size_t max_rows);

/// When a running job will finish.
struct Finish {
  runtime::Basis basis{};
  Time p10;
  Time p50;
  Time p90;
  std::optional<bool> hits_limit;  ///< Whether it will likely be stopped first, if it has a limit.
};

/// Works out finish times, reading what they rest on once at most. `snapshot` outlives it.
class Finisher {
 public:
  explicit Finisher(const pipeline::Snapshot& snapshot);

  /// From the job's pace where its steps are known, and otherwise from similar jobs.
  std::optional<Finish> finish_of(std::string_view cluster, const goodput::RunningAttempt& running);

 private:
  const pipeline::Snapshot& snapshot_;
  std::shared_ptr<const reliability::GoodputForecast> goodput_;
  std::shared_ptr<const runtime::Predictor> predictor_;
};

}  // namespace fleetpulse::query
