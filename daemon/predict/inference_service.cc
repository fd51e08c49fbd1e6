#include "daemon/predict/inference_service.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "answers/prediction/runtimes.h"
#include "daemon/predict/live_quality.h"
#include "models/inference/evaluation.h"
#include "models/throughput/model.h"

namespace fleetpulse::predict {

InferenceService::InferenceService(std::filesystem::path folder, const HardwareCatalog& catalog,
                                   SnapshotSource source, std::stop_token stop)
    : catalog_(catalog),
      source_(std::move(source)),
      stop_(std::move(stop)),
      registry_(std::move(folder), "inference", throughput::fingerprint(catalog)) {}

TrainingResult InferenceService::train() {
  const std::scoped_lock lock{training_mutex_};
  TrainingResult result;
  try {
    result = train_and_promote();
  } catch (const std::exception& error) {
    failures_ += stop_.stop_requested() ? 0 : 1;
    result.message = fmt::format("Training the inference model failed: {}", error.what());
  }
  result.version = registry_.state()->index.serving;
  return result;
}

void InferenceService::train_if_due() {
  if (!source_) {
    return;
  }
  const std::size_t type = type_index_of({.body = InferenceSample{}});
  const auto snapshot = source_();
  if (!std::exchange(has_looked_, true)) {
    // The store may hold samples that no saved model has seen.
    const Time newest = state()->model->newest_sample;
    backlog_ = std::ranges::count_if(snapshot->clusters, [&](const auto& cluster) {
      return cluster.second.info.last_event[Feed::kInference] > newest;
    });
  }
  watch_.work_if_due(backlog_ + snapshot->counters.events[type], [this] {
    const TrainingResult result = train();
    if ((result.promoted || !result.ok) && !stop_.stop_requested()) {
      spdlog::log(result.ok ? spdlog::level::info : spdlog::level::err, "{}", result.message);
    }
    return result.ok;
  });
}

void InferenceService::warm_up() {
  std::call_once(warmed_up_, [this] {
    if (registry_.state()->model->rows > 0) {
      return;
    }
    const std::scoped_lock lock{training_mutex_};
    if (const std::vector<InferenceSample> samples = read_samples();
        !samples.empty() && registry_.state()->model->rows == 0) {
      registry_.serve_unsaved({.trained_at = wall_time(), .rows = samples.size()},
                              inference::train(samples, catalog_, stop_));
    }
  });
}

InferenceStatus InferenceService::status() const {
  const auto serving = state();
  const std::scoped_lock lock{mutex_};
  return {serving->index.serving, serving->model->rows, failures_, live_};
}

std::vector<InferenceSample> InferenceService::read_samples() const {
  return source_ ? answers::newest_inference_samples(*source_(), inference::kMaxTrainingRows)
                 : std::vector<InferenceSample>{};
}

TrainingResult InferenceService::train_and_promote() {
  const std::vector<InferenceSample> samples = read_samples();
  TrainingResult result{.ok = true, .rows = samples.size()};
  if (samples.empty()) {
    return result;
  }
  ModelRecord record{.trained_at = wall_time(), .rows = samples.size()};
  if (const auto incumbent = registry_.state()->model; incumbent->rows > 0) {
    const auto unseen = inference::unseen_by(*incumbent, samples);
    if (const auto card = inference::score(
            *incumbent, unseen.last(std::min(unseen.size(), LiveQuality::kAttempts)), catalog_)) {
      const std::scoped_lock lock{mutex_};
      live_ = card;
    }
    if (const auto trial = inference::hold_trial(*incumbent, samples, catalog_, stop_)) {
      record.trial_attempts = trial->challenger.samples;
      record.trial_error = trial->challenger.median_error;
      record.trial_incumbent_error = trial->incumbent.median_error;
      if (trial->challenger_is_worse) {
        registry_.reject(record);
        result.message = fmt::format(
            "Kept the old inference model: a new one did worse on the latest {} samples.",
            record.trial_attempts);
        return result;
      }
    }
  }
  result.promoted = registry_.promote(record, inference::train(samples, catalog_, stop_));
  result.message = fmt::format("Trained an inference model on {} samples.", samples.size());
  return result;
}

}  // namespace fleetpulse::predict
