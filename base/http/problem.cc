#include "base/http/problem.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/json/writer.h"

namespace fleetpulse::http {
namespace {

const char* title_of(int status) {
  switch (status) {
    case kBadRequest:
      return "Bad Request";
    case kUnauthorized:
      return "Unauthorized";
    case kForbidden:
      return "Forbidden";
    case kNotFound:
      return "Not Found";
    case kMethodNotAllowed:
      return "Method Not Allowed";
    case kConflict:
      return "Conflict";
    case kContentTooLarge:
      return "Content Too Large";
    case kUnsupportedMediaType:
      return "Unsupported Media Type";
    case kHeadersTooLarge:
      return "Request Header Fields Too Large";
    case kUnavailable:
      return "Service Unavailable";
    default:
      return "Internal Server Error";
  }
}

}  // namespace

Problem::Problem(int status, const std::string& detail, std::string field)
    : std::runtime_error(detail), status_(status), field_(std::move(field)) {}

Problem Problem::from_response(const Response& response) {
  const auto json = nlohmann::json::parse(response.body, nullptr, /*allow_exceptions=*/false);
  const auto text = [&](const char* key, const std::string& otherwise) {
    return json.contains(key) && json[key].is_string() ? json[key].get<std::string>() : otherwise;
  };
  return {response.status, text("detail", "HTTP status " + std::to_string(response.status)),
          text("field", "")};
}

void Problem::describe(json::Object& out, const Details& details) {
  out.name("Problem");
  out.field("detail", details.detail, "What is wrong, for people");
  out.field_if_present("field", json::or_null(details.field),
                       "The parameter, header or JSON field at fault");
  out.field("status", details.status);
  out.field("title", title_of(details.status));
}

Response Problem::to_response() const {
  Response response{.status = status_,
                    .content_type = "application/problem+json",
                    .body = json::to_line(Details{status_, what(), field_}, describe)};
  if (status_ == kUnavailable) {
    response.headers["Retry-After"] = "1";
  } else if (status_ == kUnsupportedMediaType) {
    response.headers["Accept-Encoding"] = "gzip";
  }
  return response;
}

Response response_for(const std::exception& error) {
  const auto* problem = dynamic_cast<const Problem*>(&error);
  return problem ? problem->to_response() : Problem(kInternalError, error.what()).to_response();
}

}  // namespace fleetpulse::http
