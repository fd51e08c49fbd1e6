#include "answers/prediction/metrics.h"

namespace fleetpulse::metrics {
namespace {

constexpr Metric kTrainedAt{"model_trained_timestamp_seconds",
                            "When the throughput model that serves was trained."};
constexpr Metric kModelRows{"model_rows", "Runs that the throughput model learned from."};
constexpr Metric kTrainings{"model_trainings_total", "Trainings attempted."};
constexpr Metric kTrainingFailures{"model_training_failures_total", "Trainings that failed."};
constexpr Metric kPinned{"model_pinned", "1 while a pinned model keeps newer ones from serving."};

constexpr Metric kScored{"prediction_scored_attempts",
                         "Latest finished attempts with a measured throughput, which the "
                         "prediction error and interval coverage rest on."};
constexpr Metric kError{"prediction_median_error_ratio",
                        "Median relative error of throughput as predicted at submission, over the "
                        "latest attempts."};
constexpr Metric kIntervalCoverage{"prediction_interval_coverage_ratio",
                                   "Share of the latest attempts that ran within their predicted "
                                   "80% interval."};
constexpr Metric kCovered{"prediction_gpu_time_covered_ratio",
                          "Share of the latest attempts' GPU time that had a prediction."};
constexpr Metric kSaving{"prediction_estimated_saving_ratio",
                         "Share of the latest attempts' cost that the first-ranked hardware would "
                         "have saved, by the model's own estimate."};

constexpr Metric kRuntimeScored{"runtime_scored_attempts",
                                "Latest ended attempts, which the runtime figures rest on."};
constexpr Metric kRuntimeAccuracy{
    "runtime_accuracy_ratio",
    "Mean of the lesser of predicted and actual runtime over the greater."};
constexpr Metric kRuntimeCoverage{
    "runtime_coverage_ratio", "Share of the latest attempts that ended within a predicted bound."};
constexpr Metric kRuntimeFallback{
    "runtime_serves_last_two", "1 while the last-two rule does better than the model, and serves."};
constexpr Metric kRuntimeFailures{"runtime_training_failures_total",
                                  "Trainings of the runtime predictor that failed."};
constexpr Metric kInferenceRows{"inference_model_rows",
                                "Samples that the inference model learned from."};
constexpr Metric kInferenceFailures{"inference_training_failures_total",
                                    "Trainings of the inference model that failed."};
constexpr Metric kInferenceScored{"inference_scored_samples",
                                  "Latest samples, which the inference figures rest on."};
constexpr Metric kInferenceError{
    "inference_median_error_ratio",
    "Median relative error of latency, on samples that the model had not seen."};
constexpr Metric kInferenceCoverage{"inference_coverage_ratio",
                                    "Share of those samples that were within a predicted bound."};

void add_runtime(const answers::RuntimeStatus& status, Families& families) {
  families.add(kRuntimeFailures, {}, status.failures);
  if (const std::optional<runtime::Scorecard>& live = status.live) {
    families.add(kRuntimeScored, {}, live->attempts);
    families.add(kRuntimeFallback, {}, status.serves_last_two ? 1 : 0);
    families.add(kRuntimeAccuracy, Labels{}.with("predictor", "model"), live->accuracy);
    families.add(kRuntimeAccuracy, Labels{}.with("predictor", "last_two"), live->last_two_accuracy);
    families.add(kRuntimeAccuracy, Labels{}.with("predictor", "user_limit"),
                 live->user_limit_accuracy);
    families.add(kRuntimeCoverage, Labels{}.with("bound", "p90"), live->under_p90);
    families.add(kRuntimeCoverage, Labels{}.with("bound", "safe_limit"), live->under_safe_limit);
  }
}

void add_inference(const answers::InferenceStatus& status, Families& families) {
  families.add(kInferenceFailures, {}, status.failures);
  if (!status.version.empty()) {
    families.add(kInferenceRows, {}, status.rows);
  }
  if (const std::optional<inference::Scorecard>& live = status.live) {
    families.add(kInferenceScored, {}, live->samples);
    families.add(kInferenceError, {}, live->median_error);
    families.add(kInferenceCoverage, Labels{}.with("bound", "p90"), live->under_p90);
    families.add(kInferenceCoverage, Labels{}.with("bound", "p99"), live->under_p99);
  }
}

void add_quality(const throughput::Scorecard& live, Families& families) {
  families.add(kScored, {}, live.measured_attempts);
  families.add(kError, Labels{}.with("predictor", "model"), live.median_error);
  families.add(kError, Labels{}.with("predictor", "lookup_table"), live.lookup_table_median_error);
  families.add(kIntervalCoverage, {}, live.interval_coverage);
  families.add(kCovered, {}, live.gpu_hours_covered);
  families.add(kSaving, {}, live.saving_ratio);
}

}  // namespace

void add_predictions(const answers::PredictorStatus& model, Families& families) {
  families.add(kTrainings, {}, model.trainings);
  families.add(kTrainingFailures, {}, model.failures);
  if (!model.version.empty()) {
    families.add_time(kTrainedAt, {}, model.trained_at);
    families.add(kModelRows, {}, model.rows);
    families.add(kPinned, {}, model.pinned ? 1 : 0);
  }
  add_runtime(model.runtime, families);
  add_inference(model.inference, families);
  if (model.live) {
    add_quality(*model.live, families);
  }
}

}  // namespace fleetpulse::metrics
