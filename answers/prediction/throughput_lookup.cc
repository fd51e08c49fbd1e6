#include "answers/prediction/throughput_lookup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "answers/prediction/candidates.h"
#include "answers/prediction/shapes.h"
#include "base/json/writer.h"
#include "events/event.h"

namespace fleetpulse::answers {
namespace {

using throughput::Objective;

/// Limits one HTTP request's CPU time.
constexpr std::size_t kMaxThroughputOptions = 50'000;
constexpr Objective kDefaultObjective = Objective::kCost;

constexpr RequestField kJobCluster{"cluster", RequestField::Type::kText,
                                   "The job's, and whose failure rate to expect"};
constexpr RequestField kDeadline{"deadline_s", RequestField::Type::kPositive,
                                 "Options that would take longer come last"};
constexpr RequestField kJobName{"job", RequestField::Type::kText,
                                "Without a `workload`, whose history to use"};
constexpr RequestField kObjective{
    .name = "objective",
    .type = RequestField::Type::kOther,
    .refine = [](json::Definitions& /*definitions*/, json::Schema& schema) {
      schema = {
          {"type", "string"}, {"enum", kNames<Objective>}, {"default", name_of(kDefaultObjective)}};
    }};

const RequestForm& throughput_form() {
  static const RequestForm form{
      .name = "PredictionRequest",
      .fields = {kCandidatesField, kJobCluster, kDeadline, kJobName, kObjective},
      .example_json = R"({"model": "ResNet-50", "gpus": 4, "candidates": ["a100", "h100"]})"};
  return form;
}

Objective read_objective(const RequestReader& reader) {
  const std::string name = reader.text(kObjective);
  const auto objective = name.empty() ? kDefaultObjective : from_name<Objective>(name);
  if (!objective) {
    reader.refuse(kObjective.name,
                  fmt::format("\"{}\" is not one of {}", name, fmt::join(kNames<Objective>, ", ")));
  }
  return *objective;
}

throughput::Request read_throughput_request(const RequestReader& reader,
                                            const SiteHardware& hardware) {
  throughput::Request request{.job = reader.descriptors(), .objective = read_objective(reader)};
  request.cluster = reader.text(kJobCluster);
  request.workload = throughput::workload_key(
      request.job.workload, request.cluster.empty() ? kDefaultCluster : request.cluster,
      reader.text(kJobName));
  request.deadline_s = reader.number(kDeadline);
  // Without known hardware or a model size, no throughput can be predicted: give only a runtime.
  const bool is_only_runtime =
      hardware.empty() && !request.job.params && reader.find(kCandidatesField.name) == nullptr;
  request.candidates = is_only_runtime ? std::vector<prediction::Candidate>(1)
                                       : hardware.read_candidates(reader, request.job);
  return request;
}

using EchoedOption = std::pair<throughput::Option, CandidateEcho>;

struct ThroughputResponse {
  std::string_view model_version;
  std::string unit;
  std::vector<EchoedOption> options;
};

void describe_runtime(json::Object& out, const runtime::Quantiles& seconds) {
  out.field("p10", seconds.p10);
  out.field("p50", seconds.p50);
  out.field("p90", seconds.p90);
}

void describe_option(json::Object& out, const EchoedOption& echoed) {
  const auto& [option, echo] = echoed;
  const bool has_rate = option.throughput.has_value();
  const runtime::Quantiles rate = option.throughput.value_or(runtime::Quantiles{});
  out.name("Option");
  describe_echo(out, "id", echo.id);
  out.field("hardware", json::or_null(option.hardware));
  describe_echo(out, "cluster", echo.cluster);
  describe_fractional_count(out, "gpus", option.gpus);
  out.field("throughput", json::known_if(has_rate, rate.p50),
            "The whole job's, in `unit` per second");
  out.field("throughput_low", json::known_if(has_rate, rate.p10), "The 80% interval");
  out.field("throughput_high", json::known_if(has_rate, rate.p90), "The 80% interval");
  out.field("basis", option.basis);
  out.field("history_runs", option.history_runs, "The workload's recent runs on this hardware");
  out.field("cost_per_hour", option.cost_per_hour);
  out.field("cost_total", option.cost_total);
  out.field("throughput_per_cost", option.throughput_per_cost);
  out.field("throughput_per_watt", option.throughput_per_watt, "At the GPUs' rated power");
  out.field("expected_goodput", option.expected_goodput);
  out.field("effective_throughput_per_cost", option.effective_throughput_per_cost);
  out.field("runtime_s", option.runtime_s, describe_runtime);
  out.field("runtime_basis", option.runtime_basis);
  out.field("safe_limit_s", option.safe_limit_s, "A time limit that the job is unlikely to reach");
  out.field("feasible", option.feasible, "False if it is not expected to fit in memory");
  out.field("meets_deadline", option.meets_deadline, "By the median runtime");
  out.field("notes", option.notes, "Sentences for people");
}

void describe_prediction(json::Object& out, const ThroughputResponse& response) {
  out.name("Prediction");
  out.field("model_version", json::or_null(response.model_version));
  out.field("unit", response.unit);
  out.field("options", response.options, describe_option, "Best first");
}

}  // namespace

PredictionReply look_up_throughput(std::string_view body, ThroughputSources sources) {
  const throughput::Model& model = *sources.serving.model;
  sources.recent_hardware.insert(model.hardware.begin(), model.hardware.end());
  const SiteHardware hardware{std::move(sources.recent_hardware), sources.catalog};
  const throughput::RuntimeSource runtime_of = [&](std::string_view cluster,
                                                   const Descriptors& job) {
    return sources.runtimes.predict(cluster.empty() ? kDefaultCluster : cluster, job, sources.now);
  };
  const auto respond = [&](const RequestReader& reader, json::Sink& sink) {
    throughput::Request request = read_throughput_request(reader, hardware);
    request.priced_at = sources.priced_at;
    auto [unit, options] = advise(request, model, sources.runs_of(request.workload),
                                  sources.catalog, sources.forecast, runtime_of);
    const ThroughputResponse response{sources.serving.index.serving, std::move(unit),
                                      with_echoes(std::move(options), reader, throughput_form())};
    json::put(sink, response, describe_prediction);
    return response.options.size();
  };
  return answer_each_request(body, kMaxThroughputOptions, respond);
}

std::string backtest_row(const throughput::Sample& attempt,
                         const throughput::Evaluation& evaluation,
                         const std::optional<runtime::Forecast>& from_similar_jobs) {
  throughput::Option option = evaluation.as_it_ran();
  if (!option.runtime_s && from_similar_jobs) {
    set_runtime(*from_similar_jobs, option);
  }
  const nlohmann::json cluster = attempt.cluster;
  return json::to_line([&](json::Object& out) {
    out.field("job", attempt.job);
    out.field("submitted", attempt.submitted());
    out.field("unit", evaluation.advice.unit);
    describe_option(out, {option, {.cluster = &cluster}});
    out.field("measured_throughput",
              json::known_if(evaluation.outcome.measured, attempt.throughput));
  });
}

json::Shape prediction_request_shape() {
  return [](json::Definitions& definitions, json::Schema& into) {
    into = throughput_form().schema(definitions);
  };
}

json::Shape prediction_shape() {
  return json::shape_of<ThroughputResponse>(describe_prediction);
}

}  // namespace fleetpulse::answers
