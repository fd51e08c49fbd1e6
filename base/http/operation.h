#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "base/http/parameter.h"
#include "base/json/schema.h"

namespace fleetpulse::http {

/// What a caller may do. Each right includes those before it.
enum class Right : std::uint8_t { kNone, kRead, kWrite };

/// A body's possible shapes, by media type. An empty shape is any text.
using Content = std::vector<std::pair<std::string_view, json::Shape>>;

/// What a route takes and gives. The router checks requests by it, and the OpenAPI description is
/// written from it.
struct Operation {
  std::string_view name;            ///< In generated clients, such as `get_report`.
  std::string_view method = "GET";  ///< A GET route also answers HEAD.
  /// Such as `/v1/jobs/{cluster}/{job}`. A placeholder at the end takes the rest of the path.
  std::string_view path;
  std::string_view summary;
  std::string_view description;
  std::vector<Parameter> query;  ///< Any other parameter is refused.
  Content body;
  Content answer;
  std::vector<int> errors;  ///< Statuses beside those that any route may give.
  Right needs = method == "GET" ? Right::kRead : Right::kWrite;
  bool is_vital = false;  ///< It may use the connections that a busy server keeps back.
};

}  // namespace fleetpulse::http
