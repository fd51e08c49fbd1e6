#include "daemon/predict/time_response.h"

#include "daemon/predict/response.h"
#include "daemon/predict/unknown_fields.h"
#include "models/inference/advice.h"

namespace fleetpulse::predict {
namespace {

using inference::Timing;

/// Bounds the time that one body can take: an option may mix a hundred lengths of output.
constexpr std::size_t kMaxInferenceOptions = 5000;

void write_option(const inference::Option& option, const nlohmann::json& request,
                  ObjectWriter& json) {
  echo(request, option.candidate, "id", json);
  json.text("hardware", option.hardware);
  json.count("tp", option.tp);
  json.count("batch_size", option.batch_size);
  json.text("basis", option.situation ? name_of(*option.situation) : "none");
  for (const Timing timing : all_values<Timing>()) {
    if (const std::optional<inference::Quantiles>& said = option.timings[timing]) {
      ObjectWriter quantiles{json.member(name_of(timing))};
      quantiles.number("p50", said->p50);
      quantiles.number("p90", said->p90);
      quantiles.number("p99", said->p99);
      quantiles.close();
    } else {
      json.member(name_of(timing)) += "null";
    }
  }
  json.number("cost_per_million_tokens", option.cost_per_million_tokens);
  json.flag("meets_objective", option.meets_objective);
  json.flag("feasible", option.feasible);
  json.texts("notes", option.notes);
}

}  // namespace

Reply answer_inference(std::string_view body, const inference::Model& model,
                       const std::string& version, const HardwareCatalog& catalog) {
  const throughput::HardwareNames fleet = with_configured(model.hardware, catalog);
  const auto respond = [&](const nlohmann::json& object, const std::string& path,
                           ObjectWriter& response) {
    const inference::Request request = parse_inference_request(object, path, fleet, catalog);
    const UnknownFields unknown(object, RequestKind::kInference);
    std::vector<inference::Option> options = advise(request, model, catalog);
    response.text("model_version", version);
    write_options(options, response, [&](inference::Option& option, ObjectWriter& json) {
      unknown.add_notes(option.candidate, option.notes);
      write_option(option, object, json);
    });
    return options.size();
  };
  return answer_each(body, kMaxInferenceOptions, respond);
}

Json encode_scorecard(const std::optional<runtime::Scorecard>& card) {
  if (!card) {
    return {};
  }
  return {{"attempts", card->attempts},
          {"accuracy", card->accuracy},
          {"last_two_accuracy", card->last_two_accuracy},
          {"user_limit_accuracy", or_null(card->user_limit_accuracy)},
          {"under_p10", card->under_p10},
          {"under_p50", card->under_p50},
          {"under_p90", card->under_p90},
          {"under_safe_limit", card->under_safe_limit}};
}

Json encode_scorecard(const std::optional<inference::Scorecard>& card) {
  if (!card) {
    return {};
  }
  return {{"samples", card->samples},
          {"median_error", card->median_error},
          {"under_p90", card->under_p90},
          {"under_p99", card->under_p99}};
}

Json encode_status(const RuntimeStatus& status) {
  return {{"attempts", status.attempts},
          {"serves_last_two", status.serves_last_two},
          {"live", encode_scorecard(status.live)}};
}

Json encode_status(const InferenceStatus& status) {
  return {{"serving", or_null(status.version)},
          {"rows", status.rows},
          {"failures", status.failures},
          {"live", encode_scorecard(status.live)}};
}

}  // namespace fleetpulse::predict
