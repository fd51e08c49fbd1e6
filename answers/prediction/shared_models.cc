#include "answers/prediction/shared_models.h"

#include <numeric>

#include "answers/prediction/runtimes.h"
#include "answers/reliability/forecast.h"
#include "base/threads/cpu_time.h"
#include "models/prediction/training_summary.h"
#include "state/fold/memo.h"

namespace fleetpulse::answers {

std::int64_t count_ended_attempts(const state::Snapshot& snapshot) {
  std::int64_t count = 0;
  for (const auto& [name, cluster] : snapshot.clusters) {
    const auto& by_state = cluster.counters.attempts_ended.values;
    count = std::reduce(by_state.begin(), by_state.end(), count);
  }
  return count;
}

bool SharedRuntimePredictor::is_up_to_date_with(const state::Snapshot& snapshot) const {
  return ended_attempts == count_ended_attempts(snapshot) &&
         catalog == prediction::fingerprint(snapshot.site->hardware);
}

std::shared_ptr<const SharedRuntimePredictor> shared_runtime_predictor(
    const state::Snapshot& snapshot) {
  return snapshot.memo->get("runtime predictor", snapshot, [](const state::Snapshot& from) {
    return SharedRuntimePredictor{
        runtime::Predictor::replay(newest_attempts(from, runtime::kMaxAttempts)),
        count_ended_attempts(from), prediction::fingerprint(from.site->hardware)};
  });
}

std::shared_ptr<const SharedGoodputForecast> shared_goodput_forecast(
    const state::Snapshot& snapshot) {
  return snapshot.memo->get("goodput forecast", snapshot, [](const state::Snapshot& from) {
    const auto began = thread_cpu_time();
    return SharedGoodputForecast{goodput_forecast(from), thread_cpu_time() - began};
  });
}

}  // namespace fleetpulse::answers
