#pragma once

// What this folder's responses are built from. Nothing outside it includes this header.

#include <cstddef>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/predict/object_writer.h"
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

/// Writes a field of the option's candidate, as the request gave it.
void echo(const nlohmann::json& request, std::size_t candidate, const char* field,
          ObjectWriter& option);

/// Writes the member `options`, each by `write(option, ObjectWriter&)`.
template <class Options, class Write>
void write_options(Options& options, ObjectWriter& response, Write write) {
  std::string& out = response.member("options") += '[';
  for (auto& option : options) {
    out += &option == options.data() ? "" : ",";
    ObjectWriter members{out};
    write(option, members);
    members.close();
  }
  out += ']';
}

/// Gets one request and the path that its fields are named after, writes the members of its
/// response, and returns how many options that has. May throw BadRequest.
using Responder = std::function<std::size_t(const nlohmann::json& request, const std::string& path,
                                            ObjectWriter& response)>;

/// Answers a body that holds one request, or an array of them with up to `max_options` in all.
Reply answer_each(std::string_view body, std::size_t max_options, const Responder& respond);

}  // namespace fleetpulse::predict
