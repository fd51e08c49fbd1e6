#pragma once

#include <filesystem>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>

#include "connectors/collectors/settings.h"
#include "connectors/http/client.h"

namespace fleetpulse::collectors {

/// A source's answer with a status other than 2xx.
class StatusError : public std::runtime_error {
 public:
  StatusError(int status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

/// A complaint to follow the name of a setting. It leaves out the URL, which may hold a password.
inline constexpr const char* kSourceUrlRule =
    "must be an http:// or https:// URL with no user, password or query";

bool is_source_url(std::string_view url);

/// Where a source's HTTP API is, and how to log in to it.
struct Access {
  std::string url;
  http::Credentials credentials;  ///< Its token is used if there is no `token_file`.
  std::filesystem::path token_file;
  std::string token_header;  ///< Carries the token in place of `Authorization: Bearer`.
  std::string user;          ///< With `password_file`, for basic authentication.
  std::filesystem::path password_file;
  http::Fields headers;
  Duration timeout = kMinute;
};

/// Reads the certificate and key that `settings` names. Throws std::runtime_error.
Access access_of(const Settings& settings);

/// A small file's text, trimmed. Throws std::runtime_error, which names the file as `setting`.
std::string read_credential(const std::filesystem::path& file, std::string_view setting);

/// A source's HTTP API. It follows no redirect, and no error shows a credential, even one that the
/// server repeats. For one thread at a time.
class Endpoint {
 public:
  /// A request under way throws soon after `stop` is requested.
  Endpoint(Access access, std::stop_token stop);

  /// Returns the body of a 2xx answer. Throws StatusError, with the server's own complaint, for any
  /// other, and std::runtime_error if none comes. The request must be safe to repeat.
  std::string send(http::Request request);
  std::string get(std::string_view path, const http::Fields& query = {});
  /// As `get`, but hands the body to `read` piece by piece as it arrives.
  void stream(std::string_view path, const http::Fields& query, const http::BodyReader& read);

 private:
  std::string exchange(http::Request request, const http::BodyReader& read);

  Access access_;
  http::Client client_;
};

}  // namespace fleetpulse::collectors
