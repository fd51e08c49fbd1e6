#pragma once

// Reading an answer's JSON back, from which its tables and CSV are drawn.

#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace fleetpulse::answers {

using Json = nlohmann::ordered_json;

inline std::optional<double> number_in(const Json& value) {
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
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

}  // namespace fleetpulse::answers
