#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "daemon/predict/registry.h"
#include "daemon/predict/schedule.h"
#include "daemon/predict/service.h"
#include "models/inference/model.h"

namespace fleetpulse::predict {

/// Trains, promotes and scores inference models. Thread-safe.
class InferenceService {
 public:
  using State = Registry<inference::Model>::State;

  /// `catalog` outlives this object. With an empty `folder`, nothing is loaded or saved.
  InferenceService(std::filesystem::path folder, const HardwareCatalog& catalog,
                   SnapshotSource source, std::stop_token stop);

  /// As `Service::train`.
  TrainingResult train();

  /// Trains if samples have arrived and it has rested enough. For one thread to call.
  void train_if_due();

  /// Where no model was saved, the first call trains one in memory.
  void warm_up();

  std::shared_ptr<const State> state() const { return registry_.state(); }
  InferenceStatus status() const;

 private:
  std::vector<InferenceSample> read_samples() const;
  TrainingResult train_and_promote();

  const HardwareCatalog& catalog_;
  const SnapshotSource source_;
  const std::stop_token stop_;
  Registry<inference::Model> registry_;
  ChangeWatch watch_;  ///< This and the next two are `train_if_due`'s alone.
  bool has_looked_ = false;
  std::int64_t backlog_ = 0;
  std::once_flag warmed_up_;
  std::atomic<std::int64_t> failures_ = 0;
  std::mutex training_mutex_;  ///< One training at a time.

  mutable std::mutex mutex_;  ///< Guards `live_`.
  std::optional<inference::Scorecard> live_;
};

}  // namespace fleetpulse::predict
