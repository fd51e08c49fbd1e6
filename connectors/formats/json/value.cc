#include "connectors/formats/json/value.h"

#include <simdjson.h>

#include <bit>
#include <cmath>

#include "base/numbers.h"
#include "base/time_parser.h"

namespace fleetpulse::formats {

namespace dom = simdjson::dom;

struct JsonValue::Access {
  static JsonValue wrap(dom::element element) {
    JsonValue value;
    value.element_ = std::bit_cast<decltype(value.element_)>(element);
    return value;
  }

  static bool exists(JsonValue value) { return value.element_ != JsonValue{}.element_; }
  static dom::element unwrap(JsonValue value) {
    return std::bit_cast<dom::element>(value.element_);
  }

  template <class Type>
  static std::optional<Type> as(JsonValue value) {
    Type content{};
    if (!exists(value) || unwrap(value).get(content) != simdjson::SUCCESS) {
      return std::nullopt;
    }
    return content;
  }
};

JsonValue::operator bool() const {
  return Access::exists(*this) && !Access::unwrap(*this).is_null();
}

bool JsonValue::is_object() const {
  return Access::as<dom::object>(*this).has_value();
}

bool JsonValue::is_array() const {
  return Access::as<dom::array>(*this).has_value();
}

JsonValue JsonValue::operator[](std::string_view key) const {
  const auto object = Access::as<dom::object>(*this);
  dom::element member;
  return object && object->at_key(key).get(member) == simdjson::SUCCESS ? Access::wrap(member)
                                                                        : JsonValue{};
}

JsonValue JsonValue::first_of(std::initializer_list<std::string_view> keys) const {
  for (const std::string_view key : keys) {
    if (const JsonValue member = (*this)[key]) {
      return member;
    }
  }
  return {};
}

bool JsonValue::has(std::string_view key) const {
  return Access::exists((*this)[key]);
}

std::vector<JsonValue> JsonValue::elements() const {
  std::vector<JsonValue> all;
  if (const auto array = Access::as<dom::array>(*this)) {
    all.reserve(array->size());
    for (const dom::element element : *array) {
      all.push_back(Access::wrap(element));
    }
  }
  return all;
}

std::vector<std::pair<std::string_view, JsonValue>> JsonValue::members() const {
  std::vector<std::pair<std::string_view, JsonValue>> all;
  if (const auto object = Access::as<dom::object>(*this)) {
    all.reserve(object->size());
    for (const auto [key, element] : *object) {
      all.emplace_back(key, Access::wrap(element));
    }
  }
  return all;
}

std::string_view JsonValue::text() const {
  return Access::as<std::string_view>(*this).value_or("");
}

std::string JsonValue::scalar() const {
  return Access::as<double>(*this) || boolean() ? simdjson::to_string(Access::unwrap(*this))
                                                : std::string{text()};
}

std::string JsonValue::json() const {
  return Access::exists(*this) ? simdjson::to_string(Access::unwrap(*this)) : "null";
}

std::optional<double> JsonValue::number() const {
  auto value = Access::as<double>(*this);
  value = value ? value : parse_plain<double>(text());
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<std::int64_t> JsonValue::integer() const {
  const auto value = Access::as<std::int64_t>(*this);
  if (const auto real = value ? std::nullopt : Access::as<double>(*this)) {
    return is_exact_integer(*real) ? std::optional{static_cast<std::int64_t>(*real)} : std::nullopt;
  }
  return value ? value : parse_plain<std::int64_t>(text());
}

std::optional<bool> JsonValue::boolean() const {
  return Access::as<bool>(*this);
}

std::optional<Time> JsonValue::time(std::string_view zone) const {
  if (const auto whole = Access::as<std::int64_t>(*this)) {
    return parse_time(std::to_string(*whole), zone);  // A double would round nanoseconds.
  }
  const auto real = Access::as<double>(*this);
  return real ? from_unix_time(*real) : parse_time(text(), zone);
}

struct JsonDocument::Parser {
  dom::parser parser;
  std::string padded;
};

JsonDocument::JsonDocument() : parser_{std::make_unique<Parser>()} {}
JsonDocument::~JsonDocument() = default;

std::optional<JsonValue> JsonDocument::parse(std::string_view text) {
  parser_->padded.assign(text).append(simdjson::SIMDJSON_PADDING, '\0');
  dom::element root;
  if (parser_->parser.parse(parser_->padded.data(), text.size(), false).get(root) !=
      simdjson::SUCCESS) {
    return std::nullopt;
  }
  return JsonValue::Access::wrap(root);
}

}  // namespace fleetpulse::formats
