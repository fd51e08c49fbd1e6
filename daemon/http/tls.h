#pragma once

#include <memory>
#include <stdexcept>
#include <string_view>

#include "base/time.h"

struct ssl_ctx_st;

namespace fleetpulse::http {

/// A certificate or key that cannot be used. The message never quotes either.
class TlsError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A server's certificate and key, for TLS 1.2 and later. Immutable, and cheap to copy.
class TlsContext {
 public:
  /// Both are PEM. The chain begins with the server's own certificate. Throws TlsError.
  TlsContext(std::string_view certificate_chain, std::string_view key);

  /// When the server's own certificate expires.
  Time expiry() const;

  ssl_ctx_st* handle() const { return context_.get(); }

 private:
  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace fleetpulse::http
