#pragma once

#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/time.h"

struct ssl_ctx_st;

namespace fleetpulse::http {

/// A certificate or key that cannot be used. The message shows none of it.
class TlsError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What one side of a TLS connection needs, for version 1.2 and later. It never changes, and its
/// copies share it.
class TlsContext {
 public:
  /// Both are PEM. The chain begins with the server's own certificate. Throws TlsError.
  static TlsContext for_server(std::string_view certificate_chain, std::string_view key);

  /// Trusts the certificates in `ca_file`, or without one the system's. Throws TlsError.
  static TlsContext for_client(const std::filesystem::path& ca_file);

  /// Of a server's own certificate.
  Time expiry() const;

  ssl_ctx_st* handle() const { return context_.get(); }

 private:
  TlsContext();

  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace fleetpulse::http
