#pragma once

// What this folder's documents are built from. Nothing outside it includes this header.

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/enum_names.h"
#include "base/time.h"
#include "models/goodput/totals.h"

namespace fleetpulse::answers {

using Json = nlohmann::ordered_json;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  if (!value) {
    return nullptr;
  }
  if constexpr (std::is_same_v<Value, Time>) {
    return format_time(*value);
  } else if constexpr (std::is_enum_v<Value>) {
    return name_of(*value);
  } else {
    return *value;
  }
}

inline Json or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

inline std::optional<double> number_in(const Json& value) {
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

/// An array of `convert(item)` for each item.
template <class Items, class Convert>
Json array_of(const Items& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) {
    array.push_back(convert(item));
  }
  return array;
}

template <class Enum>
Json nonzero_counts(const EnumMap<Enum, std::int64_t>& counts) {
  Json object = Json::object();
  for (const Enum value : all_values<Enum>()) {
    if (counts[value] != 0) {
      object[std::string(name_of(value))] = counts[value];
    }
  }
  return object;
}

inline std::string to_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

/// Reads a document that may have come from anywhere, and says so if `read` finds it misshapen.
template <class Read>
auto read_document(std::string_view text, const Read& read) {
  try {
    return read(Json::parse(text));
  } catch (const Json::exception& error) {
    throw std::runtime_error(std::string("the answer is not fleetpulse's: ") + error.what());
  }
}

/// Adds GPU-hours by bucket, goodput and interruptions to `object`.
void add_ledger(const goodput::Totals& totals, Json& object);

}  // namespace fleetpulse::answers
