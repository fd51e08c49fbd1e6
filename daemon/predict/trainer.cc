#include "daemon/predict/trainer.h"

#include "base/log.h"
#include "base/threads/cpu_time.h"
#include "models/learning/cancellation.h"

namespace fleetpulse::predict {

using prediction::LifeCycle;

prediction::TrainingResult Trainer::train() {
  const Lock one_at_a_time{training_mutex};
  const Clock::time_point began = Clock::now();
  prediction::TrainingResult result;
  try {
    result = work_();
  } catch (const learning::Cancelled&) {
    return result;  // The service is stopping, which is no failure to count or log.
  } catch (const std::exception& error) {
    result.message = fmt::format("{}: {}", on_failure_, error.what());
  }
  life_cycle([&](LifeCycle& cycle) { cycle.count_training(result.ok); });
  result.duration_s = std::chrono::duration<double>(Clock::now() - began).count();
  return result;
}

bool Trainer::train_and_log() {
  const prediction::TrainingResult result = train();
  if (!result.message.empty()) {
    log(result.ok ? LogLevel::kInfo : LogLevel::kError, result.message);
  }
  return result.ok;
}

void Trainer::train_if_due() {
  if (life_cycle([](LifeCycle& cycle) { return cycle.start_if_due(Clock::now()); })) {
    const auto began = thread_cpu_time();
    const bool ok = train_and_log();
    life_cycle(
        [&](LifeCycle& cycle) { cycle.note_end(Clock::now(), thread_cpu_time() - began, ok); });
  }
}

void Trainer::note_change() {
  life_cycle([](LifeCycle& cycle) { cycle.note_change(Clock::now()); });
}

void Trainer::note_event_count(std::int64_t count) {
  life_cycle([&](LifeCycle& cycle) { cycle.note_event_count(count, Clock::now()); });
}

}  // namespace fleetpulse::predict
