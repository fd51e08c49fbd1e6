#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <stdexcept>

#include "daemon/http/router.h"
#include "daemon/http/url.h"
#include "events/time.h"

namespace fleetpulse::http {

struct Limits {
  std::size_t connections = 1024;
  std::size_t body_bytes = std::size_t{256} << 20;
  /// Over all the large bodies that are being read or answered. Small ones are never refused.
  std::size_t buffered_bytes = std::size_t{512} << 20;
  Duration idle = std::chrono::seconds{75};  ///< To send the next request's headers.
  Duration transfer = 5 * kMinute;           ///< To send a body, or to take a response.
};

/// The address is taken, or is not this machine's.
class ListenError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An HTTP/1.1 server on one thread of its own. It must outlive every Responder that it hands out.
class Server {
 public:
  /// Binds at once; connections wait until `start`. Port 0 picks a free one. Throws ListenError.
  explicit Server(const Address& address, const Limits& limits = {});
  ~Server();

  /// As bound.
  const Address& address() const;

  void start(Router router);

  /// Refuses new connections, gives the requests under way up to `grace` to be answered, and ends
  /// the thread. No handler is called afterwards.
  void stop(Duration grace);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetpulse::http
