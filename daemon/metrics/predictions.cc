#include "daemon/metrics/subjects.h"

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

void add_quality(const throughput::Scorecard& live, Families& families) {
  families.add(kScored, {}, live.measured_attempts);
  families.add(kError, Labels{}.with("predictor", "model"), live.median_error);
  families.add(kError, Labels{}.with("predictor", "lookup_table"), live.lookup_table_median_error);
  families.add(kIntervalCoverage, {}, live.interval_coverage);
  families.add(kCovered, {}, live.gpu_hours_covered);
  families.add(kSaving, {}, live.saving_ratio);
}

}  // namespace

void add_predictions(const Health& health, Families& families) {
  const predict::Status& model = health.model;
  families.add(kTrainings, {}, model.trainings);
  families.add(kTrainingFailures, {}, model.failures);
  if (!model.version.empty()) {
    families.add_time(kTrainedAt, {}, model.trained_at);
    families.add(kModelRows, {}, model.rows);
    families.add(kPinned, {}, model.pinned ? 1 : 0);
  }
  if (model.live) {
    add_quality(*model.live, families);
  }
}

}  // namespace fleetpulse::metrics
