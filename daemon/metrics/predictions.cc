#include "daemon/metrics/subjects.h"

namespace fleetpulse::metrics {
namespace {

constexpr Metric kTrainedAt{"model_trained_timestamp_seconds",
                            "When the throughput model that serves was trained."};
constexpr Metric kModelRows{"model_rows", "Runs that the throughput model learned from."};
constexpr Metric kTrainings{"model_trainings_total", "Trainings attempted."};
constexpr Metric kTrainingFailures{"model_training_failures_total", "Trainings that failed."};

}  // namespace

void add_predictions(const Health& health, Families& families) {
  const predict::Status& model = health.model;
  families.add(kTrainings, {}, model.trainings);
  families.add(kTrainingFailures, {}, model.failures);
  if (!model.version.empty()) {
    families.add_time(kTrainedAt, {}, model.trained_at);
    families.add(kModelRows, {}, model.rows);
  }
}

}  // namespace fleetpulse::metrics
