#include "answers/prediction/throughput_lookup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "answers/prediction/candidates.h"
#include "answers/prediction/shapes.h"
#include "base/json/writer.h"
#include "base/nearest_name.h"
#include "events/event.h"

namespace fleetpulse::answers {
namespace {

using throughput::Objective;

/// Limits one HTTP request's CPU time.
constexpr std::size_t kMaxThroughputOptions = 50'000;
constexpr Objective kDefaultObjective = Objective::kCost;

constexpr RequestField kJobCluster{"cluster", RequestField::Type::kText,
                                   "The job's, and whose pools and failure rate to expect"};
constexpr RequestField kDeadline{"deadline_s", RequestField::Type::kPositive,
                                 "Options that would wait and run for longer come last"};
constexpr RequestField kDryRun{"dry_run", RequestField::Type::kOther,
                               "No job will follow, so promise it no GPUs",
                               [](json::Definitions& /*definitions*/, json::Schema& schema) {
                                 schema = {{"type", "boolean"}};
                               }};
constexpr RequestField kJobName{
    "job", RequestField::Type::kText,
    "Its id, to see whether it follows the advice. Without a `workload`, whose history to use"};
constexpr RequestField kObjective{
    .name = "objective",
    .type = RequestField::Type::kOther,
    .refine = [](json::Definitions& /*definitions*/, json::Schema& schema) {
      schema = {
          {"type", "string"}, {"enum", kNames<Objective>}, {"default", name_of(kDefaultObjective)}};
    }};

constexpr RequestField kOptionLimit{
    "limit", RequestField::Type::kOther, "How many of the best options to give. By default, all",
    [](json::Definitions& /*definitions*/, json::Schema& schema) {
      schema = {{"type", "integer"}, {"minimum", 1}, {"maximum", 1e15}};
    }};

std::size_t read_option_limit(const RequestReader& reader) {
  const std::optional<double> limit = reader.number(kOptionLimit);
  if (limit && (*limit < 1 || *limit != std::floor(*limit))) {
    reader.refuse(kOptionLimit.name, "must be a whole number from 1");
  }
  return limit ? static_cast<std::size_t>(*limit) : SIZE_MAX;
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

/// While no pool is known, a cluster is only a label, and any name will do.
void require_known_clusters(const RequestReader& reader, const throughput::Request& request,
                            const pools::Fleet& fleet) {
  const auto is_unknown = [&](const std::string& cluster) {
    return !cluster.empty() && !fleet.pools().empty() && !fleet.clusters().contains(cluster);
  };
  const auto refuse = [&](const std::string& field, const std::string& cluster) {
    const std::vector<std::string_view> known(fleet.clusters().begin(), fleet.clusters().end());
    const std::optional<std::string> nearest = nearest_name(cluster, known);
    constexpr std::size_t kExamples = 12;
    reader.refuse(
        field, fmt::format("unknown cluster \"{}\"; {}", cluster,
                           nearest ? fmt::format("did you mean \"{}\"?", *nearest)
                                   : fmt::format("known clusters include {}",
                                                 fmt::join(std::span{known}.first(
                                                               std::min(known.size(), kExamples)),
                                                           ", "))));
  };
  if (is_unknown(request.cluster)) {
    refuse(std::string{kJobCluster.name}, request.cluster);
  }
  for (std::size_t index = 0; index < request.candidates.size(); ++index) {
    if (const std::string& cluster = request.candidates[index].cluster; is_unknown(cluster)) {
      refuse(fmt::format("candidates[{}].cluster", index), cluster);
    }
  }
}

/// A candidate for each pool and type. A pool of unknown hardware gets one without hardware.
std::vector<prediction::Candidate> candidates_on(std::span<const pools::Pool> all) {
  std::vector<prediction::Candidate> candidates;
  candidates.reserve(all.size());
  for (const pools::Pool& pool : all) {
    if (pool.types.empty()) {
      candidates.push_back({.cluster = pool.cluster});
    }
    for (const std::string& type : pool.types) {
      prediction::Candidate& candidate = candidates.emplace_back();
      candidate.differences.hardware = type;
      candidate.cluster = pool.cluster;
    }
  }
  return candidates;
}

throughput::Request read_throughput_request(const RequestReader& reader,
                                            const SiteHardware& hardware,
                                            const pools::Fleet& fleet) {
  throughput::Request request{.job = reader.descriptors(), .objective = read_objective(reader)};
  request.cluster = reader.text(kJobCluster);
  request.workload = throughput::workload_key(
      request.job.workload, request.cluster.empty() ? kDefaultCluster : request.cluster,
      reader.text(kJobName));
  request.deadline_s = reader.number(kDeadline);
  // Without known hardware or a model size, no throughput can be predicted: give only a runtime.
  const bool is_only_runtime = hardware.empty() && !request.job.params;
  const bool has_candidates = reader.find(kCandidatesField.name) != nullptr;
  const std::span<const pools::Pool> known = fleet.pools(request.cluster);
  // Pools of unknown hardware give no candidates to compare, unless there is no hardware at all.
  const bool has_types =
      std::ranges::any_of(known, [](const pools::Pool& pool) { return !pool.types.empty(); });
  if (!has_candidates && !known.empty() && (has_types || is_only_runtime)) {
    request.candidates = candidates_on(known);
  } else if (!has_candidates && is_only_runtime) {
    request.candidates.resize(1);
  } else {
    request.candidates = hardware.read_candidates(reader, request.job);
  }
  require_known_clusters(reader, request, fleet);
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
  if (option.offer && echo.cluster == nullptr) {
    out.field("cluster", option.offer->cluster);
  } else {
    describe_echo(out, "cluster", echo.cluster);
  }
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
  out.field("throughput_per_watt", option.throughput_per_watt, "Of all its GPUs' `gpu_watts`");
  out.field("power_limit_watts", option.power_limit_watts, "The cap that it was predicted under");
  out.field("gpu_watts", option.gpu_watts, "The mean draw for each GPU");
  out.field("energy_kwh", option.energy_kwh, "Of its GPUs, over the median runtime");
  out.field("expected_goodput", option.expected_goodput);
  out.field("effective_throughput_per_cost", option.effective_throughput_per_cost);
  out.field("runtime_s", option.runtime_s, describe_runtime);
  out.field("runtime_basis", option.runtime_basis);
  out.field("safe_limit_s", option.safe_limit_s, "A time limit that the job is unlikely to reach");
  const pools::Offer offer = option.offer.value_or(pools::Offer{});
  out.field("free_gpus", json::known_if(option.offer.has_value(), offer.free_gpus), "In its pool");
  out.field("fits", json::known_if(option.offer.has_value(), offer.fits),
            "Whether its pool could ever hold it");
  out.field("wait_s", offer.wait_s, describe_runtime);
  out.field("finish_s", option.finish_s(), "The median wait and the median runtime together");
  out.field("has_power", offer.has_power, "Whether its pool's boards can supply it");
  out.field("feasible", option.feasible,
            "False if it cannot fit in memory, or does not fit its pool");
  out.field("meets_deadline", option.meets_deadline, "By the median wait and runtime");
  out.field("notes", option.notes, "Sentences for people");
}

void describe_prediction(json::Object& out, const ThroughputResponse& response) {
  out.name("Prediction");
  out.field("model_version", json::or_null(response.model_version));
  out.field("unit", response.unit);
  out.field("options", response.options, describe_option, "Best first");
}

const RequestForm& throughput_form() {
  static const RequestForm form = [] {
    RequestForm whole{
        .name = "PredictionRequest",
        .fields = job_request_fields(),
        .example_json = R"({"model": "ResNet-50", "gpus": 4, "candidates": ["a100", "h100"]})"};
    whole.fields.push_back(kOptionLimit);
    return whole;
  }();
  return form;
}

}  // namespace

SiteHardware hardware_of_site(prediction::HardwareNames recent, const throughput::Model& model,
                              const pools::Fleet& fleet, const HardwareCatalog& catalog) {
  recent.insert(model.hardware.begin(), model.hardware.end());
  for (const pools::Pool& pool : fleet.pools()) {
    for (const std::string& type : pool.types) {
      recent.try_emplace(fold_case(type), type);
    }
  }
  return {std::move(recent), catalog};
}

const std::vector<RequestField>& job_request_fields() {
  static const std::vector fields{kCandidatesField, kJobCluster, kDeadline,
                                  kDryRun,          kJobName,    kObjective};
  return fields;
}

bool is_dry_run(const RequestReader& reader) {
  const nlohmann::json* given = reader.find(kDryRun.name);
  if (given != nullptr && !given->is_boolean()) {
    reader.refuse(kDryRun.name, "must be true or false");
  }
  return given != nullptr && given->get<bool>();
}

throughput::Request ThroughputAdvisor::read(const RequestReader& reader) const {
  throughput::Request request = read_throughput_request(reader, sources_.hardware, sources_.fleet);
  request.priced_at = sources_.priced_at;
  request.interval_scales = sources_.interval_scales;
  return request;
}

throughput::Advice ThroughputAdvisor::advise(const throughput::Request& request) const {
  const throughput::RuntimeSource runtime_of = [&](std::string_view cluster,
                                                   const Descriptors& job) {
    return sources_.runtimes.predict(cluster.empty() ? kDefaultCluster : cluster, job,
                                     sources_.now);
  };
  const pools::Fleet::PromiseSource promised = [&](learning::Key pool) {
    return sources_.promises.on(pool, asked_at_);
  };
  const throughput::OfferSource offer_of = [&](std::string_view cluster, const Descriptors& job,
                                               std::optional<double> gpu_watts) {
    return sources_.fleet.offer(cluster, job, gpu_watts, sources_.now, promised);
  };
  return throughput::advise(request, *sources_.serving.model, sources_.runs_of(request.workload),
                            sources_.catalog, sources_.forecast, runtime_of, offer_of);
}

void ThroughputAdvisor::promise(const throughput::Option& option) const {
  if (option.feasible && option.wait_s()) {
    // The bound keeps one absurd request from swamping the waits of all that follow.
    const double runtime_s =
        std::min(to_seconds(30 * kDay),
                 option.runtime_s ? option.runtime_s->p50 : option.offer->usual_runtime_s);
    sources_.promises.add(option.offer->pool, {option.gpus, option.gpus * runtime_s}, asked_at_);
  }
}

PredictionReply look_up_throughput(std::string_view body, const ThroughputAdvisor& advisor,
                                   const AdviceObserver& observe) {
  const auto respond = [&](const RequestReader& reader, json::Sink& sink) {
    throughput::Request request = advisor.read(reader);
    const std::size_t limit = read_option_limit(reader);
    // Without a job's name, a look-up is as likely to be someone's question as a submission.
    const bool is_observed = observe && reader.find(kJobName.name) != nullptr;
    request.limit = is_observed ? SIZE_MAX : limit;
    throughput::Advice advice = advisor.advise(request);
    if (!is_dry_run(reader)) {
      advisor.promise(advice.options.front());
      if (is_observed) {
        observe(reader, advice);
      }
    }
    advice.options.resize(std::min(advice.options.size(), limit));
    const ThroughputResponse response{
        advisor.model_version(), std::move(advice.unit),
        with_echoes(std::move(advice.options), reader, throughput_form())};
    json::put(sink, response, describe_prediction);
    return request.candidates.size();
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
