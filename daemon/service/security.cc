#include "daemon/service/security.h"

#include <fmt/core.h>

#include "base/http/url.h"
#include "daemon/config/secrets.h"

namespace fleetpulse::service {
namespace {

http::TlsContext load_certificate(const AccessSettings& access) {
  const std::string chain = read_secret_file(access.tls_certificate_file, "tls_certificate_file");
  const std::string key = read_secret_file(access.tls_key_file, "tls_key_file");
  try {
    return {chain, key};
  } catch (const http::TlsError& error) {
    throw ConfigError(fmt::format("cannot serve TLS with {} and {}: {}",
                                  access.tls_certificate_file.string(),
                                  access.tls_key_file.string(), error.what()));
  }
}

}  // namespace

Security load_security(const Config& config, bool is_on_loopback) {
  const AccessSettings& access = config.access;
  const auto readers = read_tokens(access.read_tokens, "FLEETPULSE_READ_TOKEN", "read_token_file");
  const auto writers =
      read_tokens(access.write_tokens, "FLEETPULSE_WRITE_TOKEN", "write_token_file");
  if (!is_on_loopback && readers.empty() && !access.allow_anonymous_read) {
    throw ConfigError(fmt::format(
        "{} is beyond loopback and there is no read token, so anyone who can reach it could read "
        "users' and jobs' names. Set read_token_file or FLEETPULSE_READ_TOKEN; or, to let them, "
        "allow_anonymous_read = true or FLEETPULSE_ALLOW_ANONYMOUS_READ=true",
        config.listen));
  }
  Security security{.policy = {.read_tokens = http::Tokens(readers),
                               .write_tokens = http::Tokens(writers),
                               .is_on_loopback = is_on_loopback,
                               .allowed_hosts = access.allowed_hosts}};
  if (is_on_loopback || !access.allowed_hosts.empty()) {
    security.policy.allowed_hosts.push_back(http::Address::parse(config.listen).host);
  }
  if (access.has_tls()) {
    security.tls = load_certificate(access);
  }
  return security;
}

}  // namespace fleetpulse::service
