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

/// Throws ConfigError, also if anyone beyond loopback could read and the configuration does not say
/// that they may.
Security load_security(const Config& config, bool is_on_loopback);

}  // namespace fleetpulse::service
