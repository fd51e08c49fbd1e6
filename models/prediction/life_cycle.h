#pragma once

// The life cycle of every predictor. `LifeCycle` says when to retrain, and counts the trainings.
// `retrain` puts a new model on trial, and promotes it unless it does worse. In between, a model is
// scored on the `latest` outcomes. The caller has the clock, the thread and the disk.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "models/hardware.h"
#include "models/prediction/model_index.h"

namespace fleetpulse::prediction {

struct TrainingCounts {
  std::int64_t trainings = 0;  ///< Since start-up, failures included.
  std::int64_t failures = 0;
};

/// A training is due soon after samples change, and less often the longer they keep changing, until
/// training takes a twentieth of one core. A failed training is tried again. Not thread-safe.
class LifeCycle {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  static constexpr std::chrono::seconds kQuiet{2};      ///< Lets an import finish first.
  static constexpr std::chrono::seconds kMaxDelay{10};  ///< If samples never stop changing.
  static constexpr std::chrono::seconds kRetry{60};

  void note_change(Instant now);

  /// Notes a change if `count` differs from the last one given, or at first from 0.
  void note_event_count(std::int64_t count, Instant now);

  /// Shortens the wait before the next training, because live predictions have become inaccurate.
  void note_drift();

  /// Returns whether to train now. If so, only later changes call for another training.
  bool start_if_due(Instant now);

  /// Ends a training that `start_if_due` called for.
  void note_end(Instant now, std::chrono::nanoseconds cpu_time, bool ok);

  /// Counts any training, scheduled or not.
  void count_training(bool ok);
  TrainingCounts counts() const { return counts_; }

 private:
  std::optional<Instant> first_change_;
  Instant last_change_;
  std::int64_t event_count_ = 0;
  Instant rest_began_ = Instant::min();
  std::chrono::nanoseconds last_cpu_time_{};
  int rest_per_cpu_time_ = 0;
  TrainingCounts counts_;
};

/// How many of the latest outcomes a live score rests on.
inline constexpr std::size_t kLiveOutcomes = 1000;

template <class Outcome>
std::span<const Outcome> latest(std::span<const Outcome> oldest_first) {
  return oldest_first.last(std::min(oldest_first.size(), kLiveOutcomes));
}

struct TrainingResult {
  bool ok = false;        ///< False if training or saving failed; having no samples is no failure.
  bool promoted = false;  ///< Whether the new model now serves.
  std::string version;    ///< Of the model that serves now; empty if there is none.
  std::size_t rows = 0;
  double duration_s = 0;
  std::string message;  ///< What happened, in a sentence for people.
};

/// How messages speak of one kind of model.
struct ModelKind {
  std::string_view article;
  std::string_view name;
  std::string_view trial_rows;  ///< What a trial's rows are called.
};

/// Holds a trial against the model that `registry` serves. Unless the challenger does worse,
/// promotes `train(samples)`. `hold_trial` is found by argument-dependent lookup. Without samples,
/// the result has no message. Throws if training or saving fails.
template <class Registry, class Sample, class Train>
TrainingResult retrain(const ModelKind& kind, Registry& registry,
                       const std::vector<Sample>& samples, const Train& train,
                       const HardwareCatalog& catalog, Time now, const std::stop_token& stop) {
  TrainingResult result{.ok = true, .rows = samples.size()};
  if (samples.empty()) {
    return result;
  }
  ModelRecord record{.trained_at = now, .rows = samples.size()};
  if (const auto incumbent = registry.serving()->model; incumbent->rows > 0) {
    record.trial = hold_trial(*incumbent, samples, catalog, stop);
  }
  if (record.trial.challenger_is_worse) {
    registry.reject(record);
    result.message = fmt::format("Kept the old {} model: a new one did worse on the latest {} {}.",
                                 kind.name, record.trial.rows, kind.trial_rows);
    return result;
  }
  result.promoted = registry.promote(record, train(samples));
  result.message =
      fmt::format("Trained {} {} model on {} samples{}.", kind.article, kind.name, samples.size(),
                  result.promoted ? "" : "; the pinned one goes on serving");
  return result;
}

}  // namespace fleetpulse::prediction
