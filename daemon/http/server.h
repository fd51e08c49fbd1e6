#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <stdexcept>

#include "base/http/url.h"
#include "base/time.h"
#include "daemon/http/router.h"
#include "daemon/http/tls.h"

namespace fleetpulse::http {

struct Limits {
  std::size_t connections = 1024;
  /// With every connection in use, one that has been idle this long is closed for a new one.
  Duration idle_when_full = std::chrono::seconds{1};
  std::size_t body_bytes = std::size_t{256} << 20;
  /// The total of all large request and response bodies in memory. Small ones are never refused.
  std::size_t buffered_bytes = std::size_t{512} << 20;
  Duration idle = std::chrono::seconds{75};  ///< The wait for the next request's headers.
  /// A client gets `transfer_grace`, plus a second for each `least_bytes_per_s`, to send a body or
  /// take a response, but never more than `transfer`.
  Duration transfer_grace = std::chrono::seconds{30};
  std::size_t least_bytes_per_s = 16'384;
  Duration transfer = 5 * kMinute;

  /// How many requests may be under way. The other connections are kept for vital routes.
  std::size_t requests() const { return connections - connections / 4; }
};

/// The address is taken, or is not this machine's.
class ListenError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The IP address that a server would bind for `address`. Throws ListenError.
Address resolve(const Address& address);

/// An HTTP/1.1 server on one thread of its own. It must outlive every Responder that it hands out.
class Server {
 public:
  /// Binds at once; connections wait until `start`. Port 0 picks a free one. Throws ListenError.
  explicit Server(const Address& address, const Limits& limits = {});
  ~Server();

  /// The IP address and port that were bound.
  const Address& address() const { return address_; }

  /// Serves TLS on connections accepted from now on. Any thread may call this.
  void use_tls(TlsContext context);

  void start(Router router);

  /// Refuses new connections, gives the requests under way up to `grace` to be answered, and ends
  /// the thread. No handler is called afterwards.
  void stop(Duration grace);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
  Address address_;
};

}  // namespace fleetpulse::http
