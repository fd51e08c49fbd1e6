#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/http/operation.h"

namespace fleetpulse::http {

/// Operations that the reference lists together.
struct Tag {
  std::string_view name;
  std::string_view summary;
  std::vector<Operation> operations;
};

/// The OpenAPI 3.1 description of these operations.
std::string openapi_document(std::string_view version, std::span<const Tag> tags);

/// `shape` as a JSON Schema document of its own.
std::string schema_document(std::string_view title, const json::Shape& shape);

}  // namespace fleetpulse::http
