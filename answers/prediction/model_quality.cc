#include "answers/prediction/model_quality.h"

#include <utility>
#include <vector>

#include "answers/prediction/shapes.h"
#include "base/json/writer.h"

namespace fleetpulse::answers {
namespace {

void describe_throughput_scores(json::Object& out, const throughput::Scorecard& card) {
  out.field("attempts", card.attempts);
  out.field("measured_attempts", card.measured_attempts,
            "Those with a steady rate to compare with");
  out.field("median_error", card.median_error, "Relative to the measured throughput");
  out.field("lookup_table_median_error", card.lookup_table_median_error,
            "Of a table of median rates by model type and hardware");
  out.field("interval_coverage", card.interval_coverage,
            "The share that ran within the 80% interval");
  out.field("gpu_hours", card.gpu_hours);
  out.field("gpu_hours_covered", card.gpu_hours_covered, "The share that had a prediction");
  out.field("cost", card.cost);
  out.field("estimated_saving_ratio", card.saving_ratio, "Of `cost`, on the first-ranked hardware");
}

constexpr std::string_view kSafeLimitRatio = "The median of `safe_limit_s` over the runtime";

void describe_coverage(json::Object& out, const runtime::ClassCoverage& own) {
  out.field("attempts", own.attempts);
  out.field("under_p90", own.under_p90);
  out.field("under_safe_limit", own.under_safe_limit);
  out.field("median_safe_limit_ratio", own.median_safe_limit_ratio, kSafeLimitRatio);
}

void describe_size_coverage(json::Object& out, const runtime::ClassCoverage& size) {
  out.field("max_gpus", size.up_to, "Of attempts with over a quarter as many GPUs, or up to 1");
  describe_coverage(out, size);
}

void describe_length_coverage(json::Object& out, const runtime::ClassCoverage& length) {
  out.field("max_p50_s", static_cast<double>(length.up_to) * to_seconds(kMinute),
            "Of attempts whose `p50` was over a quarter of this, or up to a minute");
  describe_coverage(out, length);
}

void describe_runtime_scores(json::Object& out, const runtime::Scorecard& card) {
  out.field("attempts", card.attempts);
  out.field("accuracy", card.accuracy,
            "The mean of the lesser of prediction and outcome over the greater");
  out.field("last_two_accuracy", card.last_two_accuracy,
            "Of the mean of the user's last two runtimes");
  out.field("user_limit_accuracy", card.user_limit_accuracy, "Of the job's time limit");
  out.field("under_p10", card.under_p10);
  out.field("under_p50", card.under_p50);
  out.field("under_p90", card.under_p90, "The share of attempts that ended within their `p90`");
  out.field("under_safe_limit", card.under_safe_limit,
            "The share that ended within `safe_limit_s`");
  out.field("gpu_hours_under_safe_limit", card.gpu_hours_under_safe_limit,
            "The share of GPU-hours in attempts that ended within `safe_limit_s`");
  out.field("median_safe_limit_ratio", card.median_safe_limit_ratio, kSafeLimitRatio);
  out.field("finish_interval_coverage", card.finish_interval_coverage,
            "The share of running jobs' finishes, from similar jobs, within their `p10` to `p90`");
  out.field("by_size", card.by_size, describe_size_coverage, "Smallest first");
  out.field("by_predicted_length", card.by_predicted_length, describe_length_coverage,
            "Shortest first");
}

void describe_wait_scores(json::Object& out, const pools::Scorecard& card) {
  out.field("attempts", card.attempts);
  out.field("accuracy", card.accuracy);
  out.field("recent_median_accuracy", card.recent_median_accuracy);
  out.field("mean_error_s", card.mean_error_s);
  out.field("recent_median_mean_error_s", card.recent_median_mean_error_s);
  out.field("under_p10", card.under_p10);
  out.field("under_p50", card.under_p50);
  out.field("under_p90", card.under_p90);
}

void describe_inference_scores(json::Object& out, const inference::Scorecard& card) {
  out.field("samples", card.samples);
  out.field("median_error", card.median_error);
  out.field("under_p90", card.under_p90, "The share of timings within their `p90`");
  out.field("under_p99", card.under_p99);
}

void describe_held_out_error(json::Object& out, const throughput::Calibration& scored) {
  out.name("HeldOutError");
  out.field("setups", scored.count);
  out.field("median_error", json::known_if(scored.count > 0, scored.median_error));
}

void describe_unit_model(json::Object& out, const throughput::UnitModel& unit) {
  out.field("setups", unit.setups);
  out.field("outliers", unit.outliers);
  out.field("trees", unit.trees.rounds());
  out.field("cross_validation", unit.calibration, describe_held_out_error);
  out.field("importance", unit.importance, "Each input's share of the learned variation");
}

void describe_trial(json::Object& out, const prediction::Trial& trial) {
  out.field("attempts", trial.rows);
  out.field("median_error", trial.challenger_error);
  out.field("incumbent_median_error", trial.incumbent_error,
            "Of the model that served, on the same attempts");
}

void describe_version(json::Object& out, const prediction::ModelRecord& record) {
  out.field("version", record.version);
  out.field("trained_at", record.trained_at);
  out.field("rows", record.rows, "The attempts that it was trained on");
  out.field("promoted", record.promoted, "Whether it was accepted to serve");
  out.field("trial", json::known_if(record.trial.rows > 0, record.trial), describe_trial);
}

void describe_throughput_models(json::Object& out, const ModelsAnswer& answer) {
  out.field("serving", json::or_null(answer.status.version), "The version that answers");
  out.field("pinned", answer.status.pinned);
  out.field("rows", answer.status.rows);
  out.field("trainings", answer.status.trainings);
  out.field("failures", answer.status.failures);
  out.field("live", answer.status.live, describe_throughput_scores,
            "Scores of the predictions for recently finished attempts");
  out.field("units", answer.serving.model->units, describe_unit_model);
  out.field("versions", answer.serving.index.records, describe_version, "Newest first");
}

void describe_runtime_status(json::Object& out, const RuntimeStatus& status) {
  out.field("attempts", status.attempts);
  out.field("serves_last_two", status.serves_last_two,
            "Whether the mean of the last two runtimes answers, being more accurate");
  out.field("live", status.live, describe_runtime_scores);
}

void describe_inference_status(json::Object& out, const InferenceStatus& status) {
  out.field("serving", json::or_null(status.version));
  out.field("rows", status.rows);
  out.field("failures", status.failures);
  out.field("live", status.live, describe_inference_scores);
}

void describe_models(json::Object& out, const ModelsAnswer& answer) {
  out.name("Models");
  out.field("throughput", answer, describe_throughput_models);
  out.field("runtime", answer.status.runtime, describe_runtime_status);
  out.field("inference", answer.status.inference, describe_inference_status);
}

void describe_backtest_scores(json::Object& out, const throughput::Scorecard& card) {
  describe_throughput_scores(out, card);
  out.field("choices", card.choices);
  out.field("regret", card.mean_regret);
  out.field("lookup_table_regret", card.lookup_table_mean_regret);
}

using ScoredGroup = std::pair<std::string, throughput::Scorecard>;

void describe_scored_group(json::Object& out, const ScoredGroup& group) {
  out.field("key", json::or_null(group.first));
  describe_backtest_scores(out, group.second);
}

void describe_throughput_backtest(json::Object& out, const throughput::Backtest& result) {
  const auto as_list = [](const throughput::Backtest::Scorecards& cards) {
    return std::vector<ScoredGroup>(cards.begin(), cards.end());
  };
  out.field("overall", result.overall, describe_backtest_scores);
  out.field("by_hardware", as_list(result.by_hardware), describe_scored_group);
  out.field("by_basis", as_list(result.by_basis), describe_scored_group);
  out.field("by_popularity", as_list(result.by_popularity), describe_scored_group);
  out.field("ablations", result.ablations);
}

void describe_backtest(json::Object& out, const BacktestAnswer& answer) {
  out.field("throughput", answer.throughput, describe_throughput_backtest);
  out.field("runtime", answer.runtime, describe_runtime_scores);
  out.field("inference", answer.inference, describe_inference_scores);
  out.field("wait", answer.wait, describe_wait_scores);
}

}  // namespace

std::string models_json(const ModelsAnswer& answer) {
  std::string document;
  json::append(document, [&](json::Sink& sink) { json::put(sink, answer, describe_models); });
  return document;
}

std::string backtest_line(const BacktestAnswer& answer) {
  return json::to_line(answer, describe_backtest);
}

json::Shape models_shape() {
  return json::shape_of<ModelsAnswer>(describe_models);
}

}  // namespace fleetpulse::answers
