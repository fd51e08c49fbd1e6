#pragma once

#include <exception>
#include <stdexcept>
#include <string>

#include "base/http/message.h"
#include "base/json/object.h"

namespace fleetpulse::http {

inline constexpr int kBadRequest = 400;
inline constexpr int kUnauthorized = 401;
inline constexpr int kForbidden = 403;
inline constexpr int kNotFound = 404;
inline constexpr int kMethodNotAllowed = 405;
inline constexpr int kConflict = 409;
inline constexpr int kContentTooLarge = 413;
inline constexpr int kUnsupportedMediaType = 415;
inline constexpr int kHeadersTooLarge = 431;
inline constexpr int kInternalError = 500;
inline constexpr int kUnavailable = 503;

/// Why a request cannot be answered. `what` is for people.
class Problem : public std::runtime_error {
 public:
  /// The body of an error response.
  struct Details {
    int status = 0;
    std::string_view detail;
    std::string_view field;
  };
  static void describe(json::Object& out, const Details& details);

  Problem(int status, const std::string& detail, std::string field = {});

  /// Reads an error response, whether or not it came from `to_response`.
  static Problem from_response(const Response& response);

  /// As RFC 9457's `application/problem+json`. A 503 carries `Retry-After`, and a 415
  /// `Accept-Encoding`.
  Response to_response() const;

  int status() const { return status_; }
  /// The parameter or JSON field at fault; empty if there is none.
  const std::string& field() const { return field_; }

 private:
  int status_;
  std::string field_;
};

/// A Problem's own response, and a 500 for any other exception.
Response response_for(const std::exception& error);

}  // namespace fleetpulse::http
