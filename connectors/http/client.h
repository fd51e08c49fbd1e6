#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/http/message.h"
#include "base/http/url.h"
#include "base/time.h"

namespace fleetpulse::http {

struct Credentials {
  std::string token;  ///< Sent as a bearer token, unless it is empty.
  /// The only certificate authorities to trust for https. Empty means the system's.
  std::filesystem::path ca_file;
  std::string ca_pem;           ///< The same as text, in place of `ca_file`.
  std::string certificate_pem;  ///< The client's own, with `key_pem`.
  std::string key_pem;
};

/// Takes the next piece of a body. What it throws ends the request, and passes through.
using BodyReader = std::function<void(std::string_view)>;

/// Talks HTTP/1.1 to one server, over a connection that it keeps open. It follows no redirect and
/// ignores the proxy variables, so the token goes to that server alone. For one thread at a time.
class Client {
 public:
  /// Twice the largest response that a daemon sends.
  static constexpr std::size_t kMaxResponseBytes = std::size_t{1} << 30;

  /// Does not connect yet. `timeout` bounds each request. Throws std::runtime_error if the URL's
  /// host is malformed.
  explicit Client(BaseUrl url, const Credentials& credentials = {}, Duration timeout = 5 * kMinute,
                  std::size_t max_response_bytes = kMaxResponseBytes);
  ~Client();

  /// Returns a response of any status, with no header but its content type. Throws
  /// std::runtime_error, with the cause, if none comes. If the kept connection turns out to be
  /// closed, the request is sent again, so it must be safe to repeat. With `read`, the body of
  /// a 2xx response goes there instead as it arrives, and may be of any size.
  Response send(const Request& request, const BodyReader& read = {});

  /// Makes a request that is under way throw within a second of a stop.
  void abandon_on(std::stop_token stop);

  /// Sets what errors call a server that is no daemon, and the setting that names its authorities.
  void describe_server(std::string noun, std::string ca_setting);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetpulse::http
