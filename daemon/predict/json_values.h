#pragma once

// What this folder's responses are built from. Nothing outside it includes this header.

#include <cstddef>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/predict/request.h"
#include "daemon/predict/service.h"

namespace fleetpulse::predict {

using Json = nlohmann::ordered_json;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

inline Json or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

/// An integer, if it is whole.
Json count_json(double count);

/// A field of the option's candidate, as the request gave it.
Json echo(const nlohmann::json& request, std::size_t candidate, const char* field);

/// Gets one request and the path that its fields are named after. May throw BadRequest.
using Responder = std::function<Json(const nlohmann::json& request, const std::string& path)>;

/// Answers a body that holds one request, or an array of them with up to `max_options` in all.
Reply answer_each(std::string_view body, std::size_t max_options, const Responder& respond);

}  // namespace fleetpulse::predict
