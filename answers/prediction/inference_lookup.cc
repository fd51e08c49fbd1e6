#include "answers/prediction/inference_lookup.h"

#include <nlohmann/json.hpp>

#include "answers/prediction/candidates.h"
#include "answers/prediction/shapes.h"
#include "models/inference/advice.h"

namespace fleetpulse::answers {
namespace {

using inference::Timing;

/// Limits one HTTP request's CPU time. An option may need predictions for 100 output lengths.
constexpr std::size_t kMaxInferenceOptions = 5000;
constexpr int kDefaultPercentile = 90;

constexpr EnumMap<Timing, RequestField> kMaxTimings{
    {{{"max_ttft_s", RequestField::Type::kPositive},
      {"max_tpot_s", RequestField::Type::kPositive},
      {"max_latency_s", RequestField::Type::kPositive}}}};
constexpr RequestField kOutputTokens{"output_tokens", RequestField::Type::kAmount,
                                     "By default, as in this model's samples"};
constexpr RequestField kPromptTokens{"prompt_tokens", RequestField::Type::kAmount};
constexpr RequestField kPercentile{
    .name = "percentile",
    .type = RequestField::Type::kOther,
    .refine = [](json::Definitions& /*definitions*/, json::Schema& schema) {
      schema = {{"type", "number"}, {"enum", {50, 90, 99}}, {"default", kDefaultPercentile}};
    }};

const RequestForm& inference_form() {
  static const RequestForm form{
      .name = "InferenceRequest",
      .fields = {kCandidatesField, kMaxTimings[Timing::kLatency], kMaxTimings[Timing::kTpot],
                 kMaxTimings[Timing::kTtft], kOutputTokens, kPercentile, kPromptTokens},
      .required = {"model", kPromptTokens.name},
      .example_json = R"({"model": "llama2-70b", "params": 7e10, "prompt_tokens": 2000})"};
  return form;
}

double inference::Quantiles::* read_percentile(const RequestReader& reader) {
  const double percentile = reader.number(kPercentile).value_or(kDefaultPercentile);
  if (percentile != 50 && percentile != 90 && percentile != 99) {
    reader.refuse(kPercentile.name, "must be 50, 90 or 99");
  }
  if (percentile == 90) {
    return &inference::Quantiles::p90;
  }
  return percentile == 50 ? &inference::Quantiles::p50 : &inference::Quantiles::p99;
}

inference::Request read_inference_request(const RequestReader& reader,
                                          const SiteHardware& hardware) {
  inference::Request request{.serving = reader.descriptors(), .judged_at = read_percentile(reader)};
  reader.require(inference_form());
  request.prompt_tokens = reader.number(kPromptTokens).value_or(0);
  request.output_tokens = reader.number(kOutputTokens);
  for (const Timing timing : all_values<Timing>()) {
    request.max_s[timing] = reader.number(kMaxTimings[timing]);
  }
  if (!request.serving.hardware.empty() && reader.find(kCandidatesField.name) == nullptr) {
    hardware.require_known(request.serving.hardware, reader.path() + "hardware");
    request.candidates.resize(1);
  } else {
    request.candidates = hardware.read_candidates(reader, request.serving);
  }
  return request;
}

using EchoedInferenceOption = std::pair<inference::Option, CandidateEcho>;

struct InferenceResponse {
  std::string_view model_version;
  std::vector<EchoedInferenceOption> options;
};

void describe_timing(json::Object& out, const inference::Quantiles& seconds) {
  out.field("p50", seconds.p50);
  out.field("p90", seconds.p90);
  out.field("p99", seconds.p99);
}

void describe_inference_option(json::Object& out, const EchoedInferenceOption& echoed) {
  const auto& [option, echo] = echoed;
  out.name("InferenceOption");
  describe_echo(out, "id", echo.id);
  out.field("hardware", option.hardware);
  describe_fractional_count(out, "tp", option.tp);
  describe_fractional_count(out, "batch_size", option.batch_size);
  out.field("basis", option.basis,
            "`measured`: this deployment has samples. `new_deployment`: its model and its hardware "
            "have. `new_kind`: one of them is known only by its figures");
  for (const Timing timing : all_values<Timing>()) {
    out.field(
        name_of(timing), option.timings[timing], describe_timing,
        "`ttft_s` is to the first token, `tpot_s` for each further one, and `latency_s` in all");
  }
  out.field("cost_per_million_tokens", option.cost_per_million_tokens,
            "Of output, with every batch as full as `batch_size`");
  out.field("meets_objective", option.meets_objective, "At the request's `percentile`");
  out.field("max_batch_size", option.max_batch_size,
            "The most requests in flight that meet the objective, up to 4,096");
  out.field("feasible", option.feasible,
            "False if the weights exceed the GPUs' memory, unless it has been measured");
  out.field("notes", option.notes, "Sentences for people");
}

void describe_inference_prediction(json::Object& out, const InferenceResponse& response) {
  out.name("InferencePrediction");
  out.field("model_version", json::or_null(response.model_version));
  out.field("options", response.options, describe_inference_option, "Best first");
}

}  // namespace

PredictionReply look_up_inference(std::string_view body,
                                  const prediction::Serving<inference::Model>& serving,
                                  const HardwareCatalog& catalog, Time priced_at) {
  const SiteHardware hardware{serving.model->hardware, catalog};
  const auto respond = [&](const RequestReader& reader, json::Sink& sink) {
    inference::Request request = read_inference_request(reader, hardware);
    request.priced_at = priced_at;
    const InferenceResponse response{
        serving.index.serving,
        with_echoes(advise(request, *serving.model, catalog), reader, inference_form())};
    json::put(sink, response, describe_inference_prediction);
    return response.options.size();
  };
  return answer_each_request(body, kMaxInferenceOptions, respond);
}

json::Shape inference_request_shape() {
  return [](json::Definitions& definitions, json::Schema& into) {
    into = inference_form().schema(definitions);
  };
}

json::Shape inference_prediction_shape() {
  return json::shape_of<InferenceResponse>(describe_inference_prediction);
}

}  // namespace fleetpulse::answers
