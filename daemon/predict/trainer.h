#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string_view>

#include "base/threads/mutex.h"
#include "models/prediction/life_cycle.h"

namespace fleetpulse::predict {

/// Runs one predictor's life cycle on the real clock, one training at a time. Thread-safe.
class Trainer {
 public:
  using Clock = std::chrono::steady_clock;

  /// If `work` throws, the result's message is `on_failure` and the cause.
  Trainer(std::string_view on_failure, std::function<prediction::TrainingResult()> work)
      : on_failure_(on_failure), work_(std::move(work)) {}

  /// Does not throw.
  prediction::TrainingResult train();

  /// Trains, logs the result, and returns whether it succeeded.
  bool train_and_log();
  void train_if_due();

  /// Calls `use(life cycle)` under its lock.
  template <class Use>
  auto life_cycle(const Use& use) {
    const Lock lock{mutex_};
    return std::invoke(use, life_cycle_);
  }
  void note_change();
  void note_event_count(std::int64_t count);

  /// Held during each training.
  Mutex training_mutex;

 private:
  const std::string_view on_failure_;
  const std::function<prediction::TrainingResult()> work_;
  Mutex mutex_;
  prediction::LifeCycle life_cycle_ GUARDED_BY(mutex_);
};

}  // namespace fleetpulse::predict
