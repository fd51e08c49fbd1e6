#include "answers/prediction/request_fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <nlohmann/json.hpp>

#include "base/nearest_name.h"

namespace fleetpulse::answers {
namespace {

using Type = RequestField::Type;

constexpr double kMaxNumber = 1e15;
constexpr std::size_t kMaxFeatures = 256;
constexpr auto kPositiveDescriptors =
    std::to_array<std::string_view>({"gpus", "tp", "pp", "dp", "power_limit_watts"});
/// Event fields that are ignored without a note, since a caller may send an event as a request.
constexpr auto kEventEnvelope =
    std::to_array<std::string_view>({"type", "time", "id", "job", "cluster"});

json::Schema schema_of_type(Type type) {
  if (type == Type::kText) {
    return {
        {"anyOf",
         {{{"type", "string"}, {"maxLength", RequestField::kMaxTextBytes}}, {{"type", "number"}}}}};
  }
  return {{"type", "number"},
          {type == Type::kPositive ? "exclusiveMinimum" : "minimum", 0},
          {"maximum", kMaxNumber}};
}

void allow_null(json::Schema& schema) {
  if (schema.contains("anyOf")) {
    schema["anyOf"].push_back({{"type", "null"}});
    return;
  }
  schema["type"] = json::Schema::array({schema["type"], "null"});
  if (schema.contains("enum")) {
    schema["enum"].push_back(nullptr);
  }
}

void features_schema(json::Definitions& /*definitions*/, json::Schema& schema) {
  json::Schema value = schema_of_type(Type::kText);
  value["anyOf"].push_back({{"type", "boolean"}});
  allow_null(value);
  schema = {{"type", "object"}, {"additionalProperties", value}, {"maxProperties", kMaxFeatures}};
}

/// The descriptors that a request reads, which are all but `nodes`.
std::vector<RequestField> descriptor_fields() {
  std::vector<RequestField> fields;
  for_each_descriptor([&]<class Value>(std::string_view name, Value Descriptors::* /*member*/) {
    if constexpr (std::same_as<Value, std::string>) {
      fields.push_back({name, Type::kText});
    } else if constexpr (std::same_as<Value, std::optional<double>>) {
      const bool is_positive = std::ranges::count(kPositiveDescriptors, name) > 0;
      fields.push_back({name, is_positive ? Type::kPositive : Type::kAmount});
    } else if constexpr (std::same_as<Value, Features>) {
      fields.push_back({.name = name, .type = Type::kOther, .refine = features_schema});
    }
  });
  return fields;
}

const std::vector<std::string_view>& descriptor_names() {
  static const auto all = [] {
    std::vector<std::string_view> each;
    for_each_descriptor([&](std::string_view name, auto /*member*/) { each.push_back(name); });
    return each;
  }();
  return all;
}

}  // namespace

json::Schema RequestForm::schema(json::Definitions& definitions) const {
  json::Schema object{{"type", "object"}};
  std::vector<RequestField> all = descriptor_fields();
  all.insert(all.end(), fields.begin(), fields.end());
  for (const RequestField& field : all) {
    json::Schema value = schema_of_type(field.type);
    if (field.refine != nullptr) {
      field.refine(definitions, value);
    }
    if (std::ranges::count(required, field.name) == 0) {
      allow_null(value);
    }
    if (!field.about.empty()) {
      value["description"] = field.about;
    }
    object["properties"][std::string{field.name}] = std::move(value);
  }
  if (!required.empty()) {
    object["required"] = required;
  }
  object["additionalProperties"] = true;
  if (!about.empty()) {
    object["description"] = about;
  }
  if (!example_json.empty()) {
    object["examples"].push_back(json::Schema::parse(example_json));
  }
  return definitions.define(name, object);
}

void RequestForm::note_unknown_fields(const nlohmann::json& object,
                                      std::vector<std::string>& notes) const {
  constexpr int kMaxNotes = 3;
  constexpr std::size_t kMaxShownBytes = 64;
  int count = 0;
  for (const auto& [key, value] : object.get_ref<const nlohmann::json::object_t&>()) {
    if (std::ranges::count(descriptor_names(), key) > 0 ||
        std::ranges::count(kEventEnvelope, key) > 0 ||
        std::ranges::count(fields, key, &RequestField::name) > 0) {
      continue;
    }
    if (++count > kMaxNotes) {
      notes.emplace_back("more unknown fields were ignored");
      return;
    }
    std::vector<std::string_view> known(fields.size());
    std::ranges::transform(fields, known.begin(), &RequestField::name);
    known.insert(known.end(), descriptor_names().begin(), descriptor_names().end());
    const std::optional<std::string> nearest = nearest_name(key, known);
    notes.push_back(fmt::format(R"(the unknown field "{}" was ignored; {})",
                                key.substr(0, kMaxShownBytes),
                                nearest ? fmt::format(R"(did you mean "{}"?)", *nearest)
                                        : R"(descriptors of your own go in "features")"));
  }
}

const nlohmann::json* RequestReader::find(std::string_view name) const {
  const auto found = object_.find(name);
  const bool is_absent = found == object_.end() || found->is_null() ||
                         (found->is_string() && found->get_ref<const std::string&>().empty());
  return is_absent ? nullptr : &*found;
}

std::string RequestReader::text(const RequestField& field) const {
  std::string value;
  read(field.name, value);
  return value;
}

std::optional<double> RequestReader::number(const RequestField& field) const {
  std::optional<double> value;
  read(field.name, value);
  if (field.type == Type::kPositive) {
    refuse_zero(field.name);
  }
  return value;
}

Descriptors RequestReader::descriptors() const {
  Descriptors job;
  for_each_descriptor([&](std::string_view name, auto member) { read(name, job.*member); });
  for (const std::string_view name : kPositiveDescriptors) {
    refuse_zero(name);
  }
  return job;
}

void RequestReader::require(const RequestForm& form) const {
  for (const std::string_view name : form.required) {
    if (find(name) == nullptr) {
      refuse(name, "is missing");
    }
  }
}

void RequestReader::refuse(std::string_view name, const std::string& problem) const {
  throw BadPredictionRequest(path_ + std::string{name}, problem);
}

void RequestReader::read(std::string_view name, std::string& value) const {
  if (const nlohmann::json* given = find(name)) {
    if (!given->is_string() && !given->is_number()) {
      refuse(name, fmt::format("must be a string, not {}", given->type_name()));
    }
    value = given->is_string() ? given->get<std::string>() : given->dump();
    if (value.size() > RequestField::kMaxTextBytes) {
      refuse(name, fmt::format("is longer than {} bytes", RequestField::kMaxTextBytes));
    }
  }
}

void RequestReader::read(std::string_view name, std::optional<double>& value) const {
  if (const nlohmann::json* given = find(name)) {
    if (!given->is_number()) {
      refuse(name, fmt::format("must be a number, not {}", given->type_name()));
    }
    value = given->get<double>();
    if (*value < 0 || *value > kMaxNumber) {
      refuse(name, *value < 0 ? "must not be negative" : "is absurdly large");
    }
  }
}

void RequestReader::read(std::string_view name, Features& features) const {
  const nlohmann::json* given = find(name);
  if (given == nullptr) {
    return;
  }
  if (!given->is_object() || given->size() > kMaxFeatures) {
    refuse(name, fmt::format("must be an object of at most {} numbers and strings", kMaxFeatures));
  }
  const RequestReader inner{*given, fmt::format("{}{}.", path_, name)};
  for (const auto& [key, value] : given->items()) {
    if (value.is_number()) {
      features[key] = value.get<double>();
    } else if (value.is_boolean()) {
      features[key] = value.dump();
    } else if (inner.find(key) != nullptr) {
      features[key] = inner.text({key});
    }
  }
}

void RequestReader::refuse_zero(std::string_view name) const {
  if (const nlohmann::json* given = find(name); given != nullptr && *given == 0) {
    refuse(name, "must be above 0");
  }
}

}  // namespace fleetpulse::answers
