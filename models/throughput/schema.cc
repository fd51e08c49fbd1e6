#include "models/throughput/schema.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "models/learning/feature_key.h"

namespace fleetpulse::throughput {
namespace {

using learning::combine;
using learning::key_of;

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

enum Builtin : std::uint8_t { kGpus, kBatch, kSeqLen, kParams, kAttention, kTp, kPp, kBuiltins };

/// The built-in numeric inputs. Each has a typical value as its centre until training sees one.
std::vector<Factor> builtin_numbers() {
  const auto factor = [](const char* name, double typical) {
    return Factor{.name = name, .varies = false, .centre = std::log(typical)};
  };
  return {factor("gpus", 8),     factor("batch_size", 32), factor("seq_len", 2048),
          factor("params", 1e9), factor("attention", 1),   factor("tp", 1),
          factor("pp", 1)};
}

/// A size that the type's jobs never stated is dropped, since all that was learned of the type is
/// relative to a roofline without it.
void complete_from(const Profile& profile, Shape& shape) {
  const auto complete = [&](std::optional<double>& size, Builtin factor, double scale) {
    const double usual = profile.centres[factor];
    size = std::isnan(usual) ? std::nullopt : std::optional{size.value_or(std::exp(usual) * scale)};
  };
  complete(shape.batch_size, kBatch, shape.gpus);
  complete(shape.seq_len, kSeqLen, 1);
  complete(shape.params, kParams, 1);
  if (shape.precision.empty() || profile.precision.empty()) {
    shape.precision = profile.precision;
  }
}

void complete_from(const Descriptors& like, Shape& shape) {
  if (!shape.batch_size && like.batch_size) {
    shape.batch_size = *like.batch_size / *like.gpus * shape.gpus;
  }
  shape.seq_len = shape.seq_len ? shape.seq_len : like.seq_len;
  shape.params = shape.params ? shape.params : like.params;
  shape.precision = shape.precision.empty() ? like.precision : shape.precision;
}

Shape completed_shape(const Setup& setup, const Setup& like, const Profile* profile) {
  Shape shape = shape_of(setup.descriptors);
  if (profile != nullptr) {
    complete_from(*profile, shape);
  } else {
    complete_from(like.descriptors, shape);
  }
  return shape;
}

double feature_number(const Factor& factor, const Features& features) {
  const auto found = features.find(factor.name);
  const double* number = found == features.end() ? nullptr : std::get_if<double>(&found->second);
  if (number == nullptr || !std::isfinite(*number) || (factor.logarithmic && *number <= 0)) {
    return kMissing;
  }
  return factor.logarithmic ? std::log(*number) : std::asinh(*number);
}

Key feature_label(const Factor& factor, const Features& features) {
  const auto found = features.find(factor.name);
  return found == features.end() ? 0 : learning::key_of_feature(found->second);
}

std::vector<double> numbers_of(const std::vector<Factor>& factors, const Shape& shape,
                               const Features& features) {
  const double seq_len = shape.seq_len.value_or(kMissing);
  const double params = shape.params.value_or(kMissing);
  std::vector<double> numbers{shape.gpus,
                              shape.batch_size.value_or(kMissing) / shape.gpus,
                              seq_len,
                              params,
                              attention_factor(params, seq_len),
                              shape.tp,
                              shape.pp};
  for (double& number : numbers) {
    number = std::isnormal(number) ? std::log(number) : kMissing;
  }
  for (const Factor& factor : std::span{factors}.subspan(kBuiltins)) {
    numbers.push_back(feature_number(factor, features));
  }
  return numbers;
}

/// A missing bandwidth or peak TFLOPS is estimated from the other, at the ratio of recent GPUs.
std::optional<SpecVector> spec_vector(const HardwareSpec& spec) {
  constexpr double kTypicalTflopsPerGbs = 0.2;
  const double tflops = spec.tflops.value_or(0);
  const double bandwidth =
      spec.bandwidth_gbs.value_or(0) > 0 ? *spec.bandwidth_gbs : tflops / kTypicalTflopsPerGbs;
  if (bandwidth <= 0) {
    return std::nullopt;
  }
  return SpecVector{std::log(bandwidth),
                    std::log(tflops > 0 ? tflops / bandwidth : kTypicalTflopsPerGbs),
                    spec.memory_gb.value_or(0) > 0 ? std::log(*spec.memory_gb) : kMissing};
}

/// The mean of the values that are not missing.
struct Mean {
  double sum = 0;
  double count = 0;
  double first = 0;
  bool varies = false;

  void add(double value) {
    if (!std::isnan(value)) {
      first = count == 0 ? value : first;
      varies = varies || value != first;
      sum += value;
      ++count;
    }
  }
  double value_or(double fallback) const {
    return count == 0 ? fallback : (varies ? sum / count : first);
  }
};

void choose_features(std::span<const Setup* const> setups, Schema& schema) {
  constexpr std::size_t kFewLabels = 8;
  std::map<std::string_view, std::vector<const FeatureValue*>> uses;
  for (const Setup* setup : setups) {
    for (const auto& [name, value] : setup->descriptors.features) {
      uses[name].push_back(&value);
    }
  }
  std::vector<std::pair<std::string_view, std::vector<const FeatureValue*>>> features(uses.begin(),
                                                                                      uses.end());
  std::ranges::sort(features, {},
                    [](const auto& use) { return std::pair{-std::ssize(use.second), use.first}; });
  std::size_t chosen = 0;
  for (const auto& [name, values] : features) {
    std::set<FeatureValue> distinct;
    for (const FeatureValue* value : values) {
      distinct.insert(*value);
    }
    // Numbers sort before strings.
    const bool is_number = std::holds_alternative<double>(*distinct.rbegin());
    const bool is_constant = distinct.size() == 1 && values.size() == setups.size();
    const bool is_id = !is_number && distinct.size() > std::max(kFewLabels, values.size() / 2);
    if (!is_constant && !is_id && chosen++ < Schema::kMaxFeatures) {
      (is_number ? schema.numbers : schema.labels)
          .push_back({.name = std::string{name},
                      .logarithmic = is_number && std::get<double>(*distinct.begin()) > 0});
    }
  }
}

void learn_centres(std::span<const Setup* const> setups, Schema& schema) {
  std::vector<Mean> fleet(schema.numbers.size());
  std::map<Key, std::vector<Mean>> by_model;
  for (const Setup* setup : setups) {
    const Descriptors& job = setup->descriptors;
    const std::vector<double> numbers = numbers_of(schema.numbers, shape_of(job), job.features);
    auto& model = by_model.try_emplace(setup->model, numbers.size()).first->second;
    for (std::size_t factor = 0; factor < numbers.size(); ++factor) {
      fleet[factor].add(numbers[factor]);
      model[factor].add(numbers[factor]);
    }
  }
  for (std::size_t factor = 0; factor < fleet.size(); ++factor) {
    schema.numbers[factor].centre = fleet[factor].value_or(schema.numbers[factor].centre);
    schema.numbers[factor].varies = fleet[factor].varies;
    for (const auto& [model, means] : by_model) {
      schema.profiles[model].centres.push_back(means[factor].value_or(kMissing));
    }
  }
}

void learn_precision_and_memory(std::span<const Setup* const> setups, Schema& schema) {
  std::map<Key, std::map<std::string, int>> precisions;
  for (const Setup* setup : setups) {
    Profile& profile = schema.profiles.at(setup->model);
    auto& counts = precisions[setup->model];
    const std::string& precision = setup->descriptors.precision;
    if (!precision.empty() && ++counts[precision] > counts[profile.precision]) {
      profile.precision = precision;
    }
    const std::optional<double> params = schema.params_of(*setup);
    if (params && setup->spec.memory_gb) {
      const double room = *setup->spec.memory_gb * *setup->descriptors.gpus / *params;
      if (profile.least_gb_per_param == 0 || room < profile.least_gb_per_param) {
        profile.least_gb_per_param = room;
      }
    }
  }
}

SpecVector spec_centre_of(std::span<const Setup* const> setups) {
  SpecVector centre = *spec_vector(HardwareCatalog{}.describe("a100"));
  std::array<Mean, std::tuple_size_v<SpecVector>> means;
  for (const Setup* setup : setups) {
    const std::optional<SpecVector> specs = spec_vector(setup->spec);
    for (std::size_t index = 0; specs && index < means.size(); ++index) {
      means[index].add((*specs)[index]);
    }
  }
  for (std::size_t index = 0; index < means.size(); ++index) {
    centre[index] = means[index].value_or(centre[index]);
  }
  return centre;
}

double zero_if_missing(double value) {
  return std::isnan(value) ? 0 : value;
}

}  // namespace

Shape shape_of(const Descriptors& job) {
  return {.unit = job.unit,
          .precision = job.precision,
          .gpus = *job.gpus,
          .tp = job.tp.value_or(1),
          .pp = job.pp.value_or(1),
          .batch_size = job.batch_size,
          .seq_len = job.seq_len,
          .params = job.params};
}

Schema Schema::learn(std::span<const Setup* const> setups) {
  Schema schema{.numbers = builtin_numbers(),
                .labels = {{.name = "precision"}},
                .spec_centre = spec_centre_of(setups)};
  choose_features(setups, schema);
  learn_centres(setups, schema);
  learn_precision_and_memory(setups, schema);
  constexpr int kTypesToCompare = 3;
  const auto states_params = [](const auto& type) {
    return !std::isnan(type.second.centres[kParams]);
  };
  schema.compares_sizes = std::ranges::count_if(schema.profiles, states_params) >= kTypesToCompare;
  return schema;
}

const Profile* Schema::profile_of(Key model) const {
  const auto found = profiles.find(model);
  return found == profiles.end() ? nullptr : &found->second;
}

std::optional<double> Schema::params_of(const Setup& setup) const {
  const Profile* profile = profile_of(setup.model);
  if (setup.descriptors.params || profile == nullptr || std::isnan(profile->centres[kParams])) {
    return setup.descriptors.params;
  }
  return std::exp(profile->centres[kParams]);
}

void Schema::encode_hardware(const Setup& setup, const Setup& like, Point& point) const {
  const std::optional<SpecVector> known_specs = spec_vector(setup.spec);
  const SpecVector specs = known_specs.value_or(spec_centre);
  point.roofline = roofline(completed_shape(setup, like, profile_of(setup.model)),
                            std::exp(specs[0] + specs[1]), std::exp(specs[0]));
  point.has_specs = known_specs.has_value();
  for (std::size_t index = 0; index < specs.size(); ++index) {
    point.specs[index] = zero_if_missing(specs[index] - spec_centre[index]);
  }
}

Point Schema::encode(const Setup& setup, const Setup& like) const {
  const Features& features = setup.descriptors.features;
  const Profile* profile = profile_of(setup.model);
  const Shape shape = completed_shape(setup, like, profile);
  Point point{.has_params = shape.params.has_value()};
  encode_hardware(setup, like, point);

  const std::vector<double> values = numbers_of(numbers, shape, features);
  const std::vector<double> usuals =
      profile != nullptr
          ? profile->centres
          : numbers_of(numbers, shape_of(like.descriptors), like.descriptors.features);
  point.numbers.reserve(values.size());
  for (std::size_t factor = 0; factor < values.size(); ++factor) {
    const double value = values[factor];
    const double usual = std::isnan(usuals[factor]) ? numbers[factor].centre : usuals[factor];
    const double centre = profiles.empty() ? usual : numbers[factor].centre;
    point.numbers.push_back(
        {value, zero_if_missing(value - centre), zero_if_missing(value - usual)});
  }

  point.labels.push_back(key_of(shape.precision));
  for (const Factor& factor : std::span{labels}.subspan(1)) {
    point.labels.push_back(feature_label(factor, features));
  }
  point.layout = combine(key_of(shape.gpus), combine(key_of(shape.tp), key_of(shape.pp)));
  for (const Key label : point.labels) {
    point.layout = combine(point.layout, label);
  }
  return point;
}

}  // namespace fleetpulse::throughput
