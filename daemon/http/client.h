#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "base/http/message.h"
#include "base/http/url.h"
#include "base/time.h"

namespace fleetpulse::http {

struct Credentials {
  std::string token;              ///< Sent as a bearer token, unless it is empty.
  std::filesystem::path ca_file;  ///< Whom to trust for https. By default, whom the system does.
};

/// Talks to one daemon over one connection, which it keeps open. For one thread at a time.
class Client {
 public:
  /// Does not connect yet. `timeout` bounds each request. Throws TlsError.
  explicit Client(BaseUrl url, const Credentials& credentials = {}, Duration timeout = 5 * kMinute);
  ~Client();

  /// Returns a response of any status, and throws std::runtime_error if none comes. If the kept
  /// connection turns out closed, the request is sent again, so it must be safe to repeat.
  Response send(const Request& request);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetpulse::http
