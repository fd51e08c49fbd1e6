#pragma once

#include <functional>
#include <map>
#include <string>

namespace fleetpulse::http {

using Fields = std::map<std::string, std::string, std::less<>>;

inline constexpr const char* kJson = "application/json";
inline constexpr const char* kPlainText = "text/plain; charset=utf-8";

struct Request {
  std::string method = "GET";
  std::string target;  ///< The path and query, still percent-encoded.
  Fields headers;      ///< A server gives their names in lower case.
  std::string body;
};

struct Response {
  int status = 200;
  std::string content_type = kJson;
  std::string body;
  Fields headers;
};

/// Answers one request. Call it once, from any thread; it does not block.
using Responder = std::function<void(Response)>;

}  // namespace fleetpulse::http
