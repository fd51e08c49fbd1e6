#pragma once

#include <memory>
#include <mutex>
#include <stop_token>

#include "daemon/predict/schedule.h"
#include "daemon/predict/service.h"
#include "models/runtime/predictor.h"

namespace fleetpulse::predict {

/// Keeps a runtime predictor up to date with the store. Nothing is saved: replaying the attempts
/// takes about as long as loading a model would. Thread-safe.
class RuntimeService {
 public:
  RuntimeService(SnapshotSource source, std::stop_token stop)
      : source_(std::move(source)), stop_(std::move(stop)) {}

  /// The first caller waits for the first replay.
  std::shared_ptr<const runtime::Predictor> predictor();

  /// Replays again if attempts have ended and it has rested enough. For one thread to call.
  void refresh_if_due();

  /// By the clock that the store's figures are as of.
  Time now() const;

  RuntimeStatus status() const;

 private:
  /// Returns whether it succeeded.
  bool refresh();

  const SnapshotSource source_;
  const std::stop_token stop_;
  std::once_flag first_replay_;
  bool has_first_replay_failed_ = false;
  ChangeWatch watch_;

  mutable std::mutex mutex_;  ///< Guards all below.
  std::shared_ptr<const runtime::Predictor> predictor_ = std::make_shared<runtime::Predictor>();
  RuntimeStatus status_;
};

}  // namespace fleetpulse::predict
