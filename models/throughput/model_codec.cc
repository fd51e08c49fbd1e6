#include "models/prediction/model_codec.h"

#include <nlohmann/json.hpp>

#include "models/throughput/model.h"

// Keys and groups of terms are part of the format: a change to terms.cc, schema.cc, setup.cc,
// roofline.cc or power_model.cc that alters what a saved coefficient means needs a new kHeader.

namespace fleetpulse::throughput {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Factor, name, logarithmic, varies, centre)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile, centres, precision, least_gb_per_param)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Schema, numbers, labels, spec_centre, profiles, compares_sizes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Calibration, width, count, median_error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PowerModel::Regression, variances, coefficients)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PowerModel::Hardware, highest_watts, lowest_compared_cap_watts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PowerModel, hardware, demand, speed, draw)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Overheads::Band, log_steady_s, p10, p50, p90)

namespace {

using Json = nlohmann::json;

constexpr std::string_view kHeader = "fleetpulse throughput model 1\n";

/// Calls `visit(name, field)` for the fields that JSON takes as they are.
template <class Unit, class Visit>
void for_each_plain_field(Unit& unit, Visit visit) {
  visit("schema", unit.schema);
  visit("coefficients", unit.coefficients);
  visit("variances", unit.variances);
  visit("run_variance", unit.run_variance);
  visit("saw_repeats", unit.saw_repeats);
  visit("calibration", unit.calibration.values);
  visit("setups", unit.setups);
  visit("outliers", unit.outliers);
  visit("importance", unit.importance);
}

Json encode(const UnitModel& unit) {
  Json json;
  for_each_plain_field(unit, [&](const char* name, const auto& field) { json[name] = field; });
  const std::string trees = unit.trees.serialize();
  json["trees"] = Json::binary({trees.begin(), trees.end()});
  return json;
}

UnitModel decode(const Json& json) {
  UnitModel unit;
  for_each_plain_field(unit, [&](const char* name, auto& field) { json.at(name).get_to(field); });
  const auto& trees = json.at("trees").get_binary();
  unit.trees = learning::BoostedTrees::deserialize(std::string(trees.begin(), trees.end()));
  return unit;
}

}  // namespace

std::string serialize(const Model& model) {
  Json json{{"units", Json::object()}, {"lookup_table", model.lookup_table.log_rates_per_gpu}};
  json["power"] = model.power;
  json["overheads"] = model.overheads.bands;
  for (const auto& [name, unit] : model.units) {
    json["units"][name] = encode(unit);
  }
  return prediction::encode_model(kHeader, model, std::move(json));
}

Model deserialize(std::string_view bytes) {
  Model model;
  const Json json = prediction::decode_model(kHeader, bytes, model);
  json.at("lookup_table").get_to(model.lookup_table.log_rates_per_gpu);
  // A saved model need not have learned either.
  model.power = json.value("power", PowerModel{});
  model.overheads.bands = json.value("overheads", model.overheads.bands);
  for (const auto& [name, unit] : json.at("units").items()) {
    model.units.emplace(name, decode(unit));
  }
  return model;
}

}  // namespace fleetpulse::throughput
