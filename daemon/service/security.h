#pragma once

#include <optional>

#include "daemon/config/config.h"
#include "daemon/http/access.h"
#include "daemon/http/tls.h"

namespace fleetpulse::service {

/// `Config::access`, with its files read.
struct Security {
  http::AccessPolicy policy;
  std::optional<http::TlsContext> tls;
};

/// Reads the tokens and the certificate. Throws ConfigError if they are unusable, or if anyone
/// beyond loopback could read without `allow_anonymous_read` being set.
Security load_security(const Config& config, bool is_on_loopback);

}  // namespace fleetpulse::service
