#include "base/http/openapi.h"

#include <absl/strings/str_split.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/http/problem.h"

namespace fleetpulse::http {
namespace {

using json::Definitions;
using json::Schema;

constexpr const char* kAboutApi =
    "Goodput, MTBI, stranded power and throughput predictions for GPU training fleets.\n\n"
    "Keys carry their unit, times are RFC 3339 in UTC, and a figure that is not known is null. "
    "Later versions may add keys. An unknown parameter is an error, and an empty one is absent. "
    "Every GET route also answers HEAD.";

constexpr const char* kAboutTokens =
    "Needed only where the daemon is configured with tokens. Each operation names the right that "
    "it needs, and a write token may also read.";

struct Failure {
  std::string name;
  std::string meaning;
};

const std::map<int, Failure> kFailures{
    {kBadRequest, {"BadRequest", "A parameter or the body is wrong, or a parameter is unknown"}},
    {kUnauthorized, {"Unauthorized", "The route needs a token, and none that is known was given"}},
    {kForbidden,
     {"Forbidden",
      "The token may not write, writing is off, or the request's origin or host is not trusted"}},
    {kNotFound, {"NotFound", "Something that the request names is not known"}},
    {kConflict, {"Conflict", "No backup_dir is configured, or it cannot be used"}},
    {kContentTooLarge, {"TooLarge", "The body is over 256 MiB"}},
    {kUnsupportedMediaType,
     {"UnsupportedEncoding", "Content-Encoding is neither gzip nor identity"}},
    {kUnavailable,
     {"Unavailable", "The daemon is too busy, not ready, or cannot reach Kafka; try again"}}};

Schema content_of(const Content& content, Definitions& definitions) {
  Schema by_type;
  for (const auto& [media_type, shape] : content) {
    Schema& schema = by_type[std::string{media_type}]["schema"] = {{"type", "string"}};
    if (shape) {
      shape(definitions, schema);
    }
  }
  return by_type;
}

Schema failure_responses(Definitions& definitions) {
  const Content problem{
      {"application/problem+json", json::shape_of<Problem::Details>(Problem::describe)}};
  Schema responses;
  for (const auto& [status, failure] : kFailures) {
    responses[failure.name] = {{"description", failure.meaning},
                               {"content", content_of(problem, definitions)}};
  }
  responses["Unavailable"]["headers"]["Retry-After"] = {
      {"required", true}, {"schema", {{"type", "integer"}}}, {"description", "Seconds"}};
  responses["Unauthorized"]["headers"]["WWW-Authenticate"] = {{"required", true},
                                                              {"schema", {{"type", "string"}}}};
  return responses;
}

Schema schema_of(const Parameter& parameter) {
  Schema schema{{"type", "string"}};
  if (parameter.type == Parameter::Type::kInteger) {
    const auto [least, most] = parameter.integers;
    schema = {{"type", "integer"}, {"minimum", least}, {"maximum", most}};
  } else if (parameter.type == Parameter::Type::kNumber) {
    const auto [least, most] = parameter.numbers;
    schema = {{"type", "number"}, {"minimum", least}, {"maximum", most}};
  }
  for (const std::string_view choice : parameter.choices) {
    schema["enum"].push_back(choice);
  }
  if (!parameter.default_text.empty()) {
    schema["default"] = parameter.default_text;
  } else if (const std::optional<double> number = parameter.default_number) {
    schema["default"] =
        *number == std::floor(*number) ? Schema(std::llround(*number)) : Schema(*number);
  }
  return schema;
}

Schema parameters_of(const Operation& operation) {
  Schema list = Schema::array();
  for (const absl::string_view part : absl::StrSplit(std::string{operation.path}, '/')) {
    if (!part.empty() && part.front() == '{') {
      list.push_back({{"name", std::string{part.substr(1, part.size() - 2)}},
                      {"in", "path"},
                      {"required", true},
                      {"schema", {{"type", "string"}, {"minLength", 1}}}});
    }
  }
  for (const Parameter& parameter : operation.query) {
    list.push_back({{"name", parameter.name},
                    {"in", "query"},
                    {"description", parameter.help},
                    {parameter.is_required ? "required" : "allowEmptyValue", true},
                    {"schema", schema_of(parameter)}});
  }
  return list;
}

Schema entry_of(const Operation& operation, std::string_view tag, Definitions& definitions) {
  Schema entry{{"operationId", operation.name}, {"tags", {tag}}, {"summary", operation.summary}};
  std::set<int> statuses(operation.errors.begin(), operation.errors.end());
  statuses.insert({kBadRequest, kUnavailable});
  if (!operation.description.empty()) {
    entry["description"] = operation.description;
  }
  if (operation.needs != Right::kNone) {
    entry["security"][0]["token"] = {operation.needs == Right::kRead ? "read" : "write"};
    entry["security"][1] = Schema::object();
    statuses.insert({kUnauthorized, kForbidden});
  }
  if (const Schema parameters = parameters_of(operation); !parameters.empty()) {
    entry["parameters"] = parameters;
  }
  if (!operation.body.empty()) {
    entry["requestBody"] = {{"required", true},
                            {"content", content_of(operation.body, definitions)}};
    statuses.insert({kContentTooLarge, kUnsupportedMediaType});
  }
  entry["responses"]["200"] = {{"description", "The answer"},
                               {"content", content_of(operation.answer, definitions)}};
  for (const int status : statuses) {
    entry["responses"][std::to_string(status)]["$ref"] =
        "#/components/responses/" + kFailures.at(status).name;
  }
  return entry;
}

}  // namespace

std::string openapi_document(std::string_view version, std::span<const Tag> tags) {
  Schema schemas;
  Definitions definitions{"#/components/schemas/", schemas};
  Schema document{
      {"openapi", "3.1.0"},
      {"info", {{"title", "fleetpulse"}, {"version", version}, {"description", kAboutApi}}}};
  for (const Tag& tag : tags) {
    document["tags"].push_back({{"name", tag.name}, {"description", tag.summary}});
    for (const Operation& operation : tag.operations) {
      document["paths"][std::string{operation.path}][operation.method == "GET" ? "get" : "post"] =
          entry_of(operation, tag.name, definitions);
    }
  }
  Schema& components = document["components"];
  components["responses"] = failure_responses(definitions);
  components["securitySchemes"]["token"] = {
      {"type", "http"}, {"scheme", "bearer"}, {"description", kAboutTokens}};
  components["schemas"] = schemas;
  return document.dump(2) + '\n';
}

std::string schema_document(std::string_view title, const json::Shape& shape) {
  Schema schemas;
  Schema root;
  Definitions definitions{"#/$defs/", schemas};
  shape(definitions, root);
  Schema document{{"$schema", "https://json-schema.org/draft/2020-12/schema"}, {"title", title}};
  document.update(root);
  document["$defs"] = schemas;
  return document.dump(2) + '\n';
}

}  // namespace fleetpulse::http
