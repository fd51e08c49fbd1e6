#include "answers/prediction/shared_models.h"

#include "answers/prediction/runtimes.h"
#include "answers/reliability/forecast.h"
#include "base/threads/cpu_time.h"
#include "models/prediction/training_summary.h"
#include "state/fold/memo.h"

namespace fleetpulse::answers {

bool SharedRuntimePredictor::is_up_to_date_with(const state::Snapshot& snapshot) const {
  return ended_attempts == snapshot.training_changes.attempts &&
         catalog == prediction::fingerprint(snapshot.site->hardware);
}

std::shared_ptr<const SharedRuntimePredictor> shared_runtime_predictor(
    const state::Snapshot& snapshot) {
  return snapshot.memo->get("runtime predictor", snapshot, [](const state::Snapshot& from) {
    return SharedRuntimePredictor{
        runtime::Predictor::replay(newest_attempts(from, runtime::kMaxAttempts)),
        from.training_changes.attempts, prediction::fingerprint(from.site->hardware)};
  });
}

std::shared_ptr<const SharedGoodputForecast> shared_goodput_forecast(
    const state::Snapshot& snapshot) {
  return snapshot.memo->get("goodput forecast", snapshot, [](const state::Snapshot& from) {
    const auto began = thread_cpu_time();
    return SharedGoodputForecast{goodput_forecast(from), thread_cpu_time() - began};
  });
}

std::shared_ptr<const runtime::PaceErrors> shared_pace_errors(const state::Snapshot& snapshot) {
  return snapshot.memo->get("pace errors", snapshot, &pace_errors);
}

}  // namespace fleetpulse::answers
