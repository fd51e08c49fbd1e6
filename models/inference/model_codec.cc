#include "models/prediction/model_codec.h"

#include <nlohmann/json.hpp>

#include "models/inference/model.h"

// Keys and terms are part of the format: a change to terms.cc, deployment.cc or physics.cc that
// alters what a saved coefficient means needs a new kHeader.

template <>
struct nlohmann::adl_serializer<fleetpulse::FeatureValue> {
  static void to_json(json& value, const fleetpulse::FeatureValue& feature) {
    std::visit([&](const auto& each) { value = each; }, feature);
  }
  static void from_json(const json& value, fleetpulse::FeatureValue& feature) {
    if (value.is_string()) {
      feature = value.get<std::string>();
    } else {
      feature = value.get<double>();
    }
  }
};

namespace fleetpulse::inference {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UsualServing, tp, batch_size, precision, features)

void to_json(nlohmann::json& saved, const Profile& profile) {
  saved = {{"params", profile.params},
           {"output_tokens", profile.output_tokens},
           {"habits", profile.usual_by_hardware}};
}

void from_json(const nlohmann::json& saved, Profile& profile) {
  saved.at("params").get_to(profile.params);
  saved.at("output_tokens").get_to(profile.output_tokens);
  saved.at("habits").get_to(profile.usual_by_hardware);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Calibration, p90, p99, count, median_error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TimingModel, markups, coefficients, seen, calibration.values,
                                   by_deployment)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Batching, is_continuous, max_sequences, cache_markup,
                                   is_cache_bounded, others_prompt_tokens, others_output_tokens)
// A model that was saved without `batching` was fitted under the default one.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Model, timings.values, profiles, batching)

namespace {

constexpr std::string_view kHeader = "fleetpulse inference model 1\n";

}  // namespace

std::string serialize(const Model& model) {
  return prediction::encode_model(kHeader, model, model);
}

Model deserialize(std::string_view bytes) {
  Model model;
  prediction::decode_model(kHeader, bytes, model).get_to(model);
  return model;
}

}  // namespace fleetpulse::inference
