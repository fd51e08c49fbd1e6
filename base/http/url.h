#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/http/message.h"

namespace fleetpulse::http {

struct Address {
  std::string host;
  std::uint16_t port = 0;

  /// Reads `host:port` or `[v6 address]:port`. Throws std::invalid_argument.
  static Address parse(std::string_view text);
  std::string to_string() const;
};

/// The part of a URL that all requests to one server share.
struct BaseUrl {
  Address address;
  std::string path_prefix;  ///< For a daemon behind a proxy. Has no trailing slash.
  bool has_tls = false;

  /// Reads `[http[s]://]host[:port][/prefix]`. Throws std::invalid_argument.
  static BaseUrl parse(std::string_view text);
  std::string to_string() const;
};

/// A request's target, decoded.
struct Target {
  std::vector<std::string> segments;
  Fields query;

  /// Throws a Problem for a bad escape, a NUL or a repeated parameter.
  static Target parse(std::string_view text);
};

bool is_ip_address(const std::string& host);

/// Whether `host` is an IP address that only this machine can reach. False for any host name.
bool is_loopback(const std::string& host);

/// Makes any text safe as one path segment or query value.
std::string percent_encode(std::string_view text);

std::string with_query(std::string_view path, const Fields& query);

}  // namespace fleetpulse::http
