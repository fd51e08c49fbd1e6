#include <nlohmann/json.hpp>

#include "models/inference/model.h"
#include "models/learning/codec.h"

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

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Habit, tp, batch_size, precision, features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile, params, output_tokens, habits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Calibration, p90, p99, count, median_error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TimingModel, markups, coefficients, seen, calibration.values,
                                   by_deployment)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Model, timings.values, profiles, hardware, rows, catalog)

namespace {

constexpr std::string_view kHeader = "fleetpulse inference model 1\n";

}  // namespace

std::string serialize(const Model& model) {
  nlohmann::json json = model;
  json["newest_sample_ms"] = model.newest_sample.time_since_epoch().count();
  return learning::seal(kHeader, json);
}

Model deserialize(std::string_view bytes) {
  const nlohmann::json json = learning::unseal(kHeader, bytes);
  auto model = json.get<Model>();
  model.newest_sample = Time{Duration{json.at("newest_sample_ms").get<Duration::rep>()}};
  return model;
}

}  // namespace fleetpulse::inference
