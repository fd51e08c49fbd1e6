#pragma once

// For the server's and the client's sources alone: it is slow to compile.

#include <utility>  // Boost 1.74's Asio uses it without including it.

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <optional>

#include "daemon/http/tls.h"

namespace fleetpulse::http {

/// A connection with or without TLS, as one type, so that Beast is instantiated once for both.
class Stream {
 public:
  using Tcp = boost::beast::tcp_stream;
  using Tls = boost::asio::ssl::stream<Tcp&>;
  using executor_type = Tcp::executor_type;

  explicit Stream(boost::asio::ip::tcp::socket socket) : tcp_(std::move(socket)) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// Its deadline holds for TLS too.
  Tcp& tcp() { return tcp_; }

  /// Reads and writes go through the result from now on. Its handshake is up to the caller.
  Tls& begin_tls(const TlsContext& context) {
    SSL_CTX_up_ref(context.handle());  // For `borrowed` to give back.
    boost::asio::ssl::context borrowed(context.handle());
    return tls_.emplace(tcp_, borrowed);
  }

  /// Null without TLS.
  Tls* tls() { return tls_ ? &*tls_ : nullptr; }
  void drop_tls() { tls_.reset(); }

  executor_type get_executor() { return tcp_.get_executor(); }

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    if (tls_) {
      tls_->async_read_some(buffers, std::forward<Handler>(handler));
    } else {
      tcp_.async_read_some(buffers, std::forward<Handler>(handler));
    }
  }

  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    if (tls_) {
      tls_->async_write_some(buffers, std::forward<Handler>(handler));
    } else {
      tcp_.async_write_some(buffers, std::forward<Handler>(handler));
    }
  }

 private:
  Tcp tcp_;
  std::optional<Tls> tls_;
};

}  // namespace fleetpulse::http
