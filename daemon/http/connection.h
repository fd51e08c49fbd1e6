#pragma once

// One client's connection to the server. Only server.cc includes this, since it is slow to compile.

#include <utility>  // Boost 1.74's Asio uses it without including it.

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <future>
#include <limits>
#include <list>
#include <optional>

#include "base/http/problem.h"
#include "base/threads/current.h"
#include "daemon/http/server.h"

namespace fleetpulse::http::internal {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace wire = beast::http;
using asio::ip::tcp;
using beast::error_code;
using Clock = std::chrono::steady_clock;

inline constexpr std::size_t kMaxHeaderBytes = 32'768;
inline constexpr std::size_t kReadBytes = 65'536;
inline constexpr std::size_t kSmallBodyBytes = 65'536;
/// How long a closing connection waits for the client to take the last response.
inline constexpr Duration kLinger = std::chrono::seconds{2};
/// How long to wait for the reset that shows a client to be gone. A more distant one is answered.
inline constexpr int kResetWaitMs = 50;
/// How often a worker that waits for its client looks whether the server has stopped.
inline constexpr Duration kStopPoll{100};
/// How many connections past the limit get a 503 at one time. Any more are just closed.
inline constexpr std::size_t kMaxRefusals = 256;
inline constexpr const char* kTooManyLargeBodies = "too many large bodies are waiting; try again";

/// A socket with or without TLS, as one type, so that Beast is instantiated once for both.
class Stream {
 public:
  using Tcp = beast::tcp_stream;
  using Tls = asio::ssl::stream<Tcp&>;
  using executor_type = Tcp::executor_type;

  explicit Stream(Tcp::socket_type socket) : tcp_(std::move(socket)) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// A deadline set on the TCP stream holds for TLS too.
  Tcp& tcp() { return tcp_; }

  /// Reads and writes go through the result from now on. The caller does the handshake.
  Tls& begin_tls(const TlsContext& context) {
    SSL_CTX_up_ref(context.handle());  // `wrapper` releases one reference.
    asio::ssl::context wrapper(context.handle());
    return tls_.emplace(tcp_, wrapper);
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

class Connection;

/// What all connections share. A connection may end on whichever thread drops its responder.
struct ServerState {
  Limits limits;
  Router router;
  Current<const TlsContext> tls;
  std::list<Connection*> idle;  ///< Connections that await a request, oldest first.
  std::atomic<std::size_t> connections = 0;
  std::atomic<std::size_t> surplus_connections = 0;
  std::atomic<std::size_t> requests = 0;
  std::atomic<std::size_t> buffered_bytes = 0;
  bool stopping = false;
  std::atomic<bool> has_stopped = false;  ///< Nothing more will be written.
};

/// One connection's part of a server-wide total. Destruction subtracts it.
class CountedAmount {
 public:
  explicit CountedAmount(std::atomic<std::size_t>& total) : total_(total) {}
  CountedAmount(const CountedAmount&) = delete;
  CountedAmount& operator=(const CountedAmount&) = delete;
  ~CountedAmount() { set(0); }

  /// Returns the new total.
  std::size_t set(std::size_t amount) { return total_ += amount - std::exchange(amount_, amount); }

 private:
  std::atomic<std::size_t>& total_;
  std::size_t amount_ = 0;
};

inline Request head_of(const wire::request<wire::string_body>& message) {
  Request request{.method = std::string(message.method_string()),
                  .target = std::string(message.target())};
  for (const auto& field : message) {
    request.headers.emplace(absl::AsciiStrToLower(std::string(field.name_string())),
                            std::string(field.value()));
  }
  return request;
}

inline Duration time_allowed(std::size_t bytes, const Limits& limits) {
  const double seconds = static_cast<double>(bytes) / static_cast<double>(limits.least_bytes_per_s);
  return std::min(limits.transfer, limits.transfer_grace + from_seconds(seconds));
}

inline bool is_plain_http(error_code handshake_error) {
  return handshake_error.category() == asio::error::get_ssl_category() &&
         ERR_GET_REASON(static_cast<unsigned>(handshake_error.value())) == SSL_R_HTTP_REQUEST;
}

/// Reads a request, waits for its answer, writes that, and begins again.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, ServerState& server)
      : stream_(std::move(socket)), server_(server) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { end_idling(); }

  void start() {
    is_surplus_ = server_.connections >= server_.limits.connections && !close_longest_idle();
    if (!is_surplus_) {
      open_.set(1);
      begin_idling();
    } else if (surplus_.set(1) > kMaxRefusals) {
      return;
    }
    if (const auto context = server_.tls.get()) {
      stream_.tcp().expires_after(is_surplus_ ? kLinger : server_.limits.transfer_grace);
      stream_.begin_tls(*context).async_handshake(asio::ssl::stream_base::server,
                                                  then(&Connection::on_connected));
    } else {
      on_connected({});
    }
  }

 private:
  using Step = void (Connection::*)(error_code);

  /// One handler type for every operation, which keeps Beast's instantiations few.
  struct Continuation {
    std::shared_ptr<Connection> self;
    Step step;
    void operator()(error_code error, std::size_t /*bytes*/ = 0) const { (*self.*step)(error); }
  };
  Continuation then(Step step) { return {shared_from_this(), step}; }

  void begin_idling() {
    if (!idle_entry_) {
      idle_since_ = Clock::now();
      idle_entry_ = server_.idle.insert(server_.idle.end(), this);
    }
  }

  void end_idling() {
    if (idle_entry_) {
      server_.idle.erase(*std::exchange(idle_entry_, std::nullopt));
    }
  }

  /// Makes room for a new connection, so that silent clients cannot shut out a health check.
  bool close_longest_idle() const {
    if (server_.idle.empty() ||
        Clock::now() - server_.idle.front()->idle_since_ < server_.limits.idle_when_full) {
      return false;
    }
    Connection& idlest = *server_.idle.front();
    idlest.end_idling();
    idlest.open_.set(0);
    idlest.stream_.tcp().close();
    return true;
  }

  void on_connected(error_code error) {
    if (is_plain_http(error)) {
      stream_.drop_tls();
      refuse({kBadRequest, "this port speaks TLS; use https://"});
    } else if (!error && is_surplus_) {
      refuse({kUnavailable,
              fmt::format("all {} connections are in use; try again", server_.limits.connections)});
    } else if (!error) {
      read_header();
    }
  }

  void read_header() {
    begin_idling();
    is_head_ = false;
    parser_.emplace();
    parser_->header_limit(kMaxHeaderBytes);
    parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
    stream_.tcp().expires_after(server_.limits.idle);
    wire::async_read_header(stream_, buffer_, *parser_, then(&Connection::on_header));
  }

  void on_header(error_code error) {
    end_idling();
    if (error) {
      return on_read_error(error);
    }
    busy_.set(1);
    const auto& header = parser_->get();
    is_head_ = header.method() == wire::verb::head;
    keep_alive_ = header.keep_alive();
    version_ = header.version();
    request_ = head_of(header);
    if (std::optional<Response> refusal = server_.router.refusal_of(request_)) {
      keep_alive_ = keep_alive_ && parser_->is_done();
      return write(*std::move(refusal));
    }
    if (server_.requests > server_.limits.requests() && !server_.router.is_vital(request_)) {
      return refuse({kUnavailable, fmt::format("{} requests are under way; try again",
                                               server_.limits.requests())});
    }
    if (parser_->content_length().value_or(0) > server_.limits.body_bytes) {
      return on_read_error(wire::error::body_limit);
    }
    parser_->body_limit(server_.limits.body_bytes);
    body_began_ = Clock::now();
    if (version_ >= 11 && beast::iequals(header[wire::field::expect], "100-continue")) {
      response_ = {wire::status::continue_, version_};
      stream_.tcp().expires_after(server_.limits.transfer_grace);
      wire::async_write(stream_, serializer_.emplace(response_), then(&Connection::read_body));
    } else {
      read_body({});
    }
  }

  void read_body(error_code error) {
    if (error) {
      return on_read_error(error);
    }
    const std::size_t bytes = parser_->get().body().size();
    if (bytes > kSmallBodyBytes && buffered_.set(bytes) > server_.limits.buffered_bytes) {
      return refuse({kUnavailable, kTooManyLargeBodies});
    }
    if (parser_->is_done()) {
      return dispatch();
    }
    stream_.tcp().expires_at(body_began_ + time_allowed(bytes, server_.limits));
    buffer_.reserve(kReadBytes);  // Beast reads no more at once than the buffer has room for.
    wire::async_read_some(stream_, buffer_, *parser_, then(&Connection::read_body));
  }

  void on_read_error(error_code error) {
    const bool is_about_http = error.category() == error_code(wire::error::bad_method).category();
    if (error == wire::error::body_limit) {
      refuse(
          {kContentTooLarge,
           fmt::format("a body may hold {} bytes; send this in parts", server_.limits.body_bytes),
           "body"});
    } else if (error == wire::error::header_limit) {
      refuse({kHeadersTooLarge, fmt::format("headers may hold {} bytes", kMaxHeaderBytes)});
    } else if (is_about_http && error != wire::error::end_of_stream) {
      refuse({kBadRequest, "the request is not valid HTTP: " + error.message()});
    }
  }

  void dispatch() {
    request_.body = std::move(parser_->get().body());
    server_.router.dispatch(
        std::exchange(request_, {}),
        [self = shared_from_this()](Response response) {
          asio::post(self->stream_.get_executor(), [self, answer = std::move(response)]() mutable {
            self->write(std::move(answer));
          });
        },
        [weak = weak_from_this()] {
          const auto self = weak.lock();
          return !self || self->has_hung_up();
        },
        [weak = weak_from_this()](const std::string& part) {
          if (const auto self = weak.lock(); !self || !self->send_part(part)) {
            throw Problem(kUnavailable, "the client did not take the answer");
          }
        });
  }

  /// Runs on a worker. Returns whether more of the answer is wanted.
  bool send_part(const std::string& part) {
    const bool is_first = !std::exchange(is_sent_in_parts_, true);
    std::future<bool> is_written = (part_written_ = {}).get_future();
    frame(part, is_first);
    asio::post(stream_.get_executor(),
               [self = shared_from_this()] { self->write_part(&Connection::on_part_written); });
    while (is_written.wait_for(kStopPoll) != std::future_status::ready) {
      if (server_.has_stopped) {
        return false;
      }
    }
    return is_written.get() && !is_head_;
  }

  /// HTTP/1.0 has no chunks, so there the body ends where the connection does.
  bool is_chunked() const { return version_ >= 11; }

  void frame(const std::string& part, bool is_first) {
    part_.clear();
    if (is_first) {
      part_ = fmt::format(
          "HTTP/1.{} 200 OK\r\nContent-Type: {}\r\nX-Content-Type-Options: nosniff\r\n"
          "Connection: close\r\n{}\r\n",
          version_ % 10, kJson, is_chunked() ? "Transfer-Encoding: chunked\r\n" : "");
      part_.erase(0, has_sent_first_byte_ ? 1 : 0);
    }
    if (!is_head_ && !part.empty()) {
      part_ += is_chunked() ? fmt::format("{:x}\r\n", part.size()) : "";
      part_ += part;
      part_ += is_chunked() ? "\r\n" : "";
    }
  }

  /// Without chunks, only a reset can tell the client that a body is not whole.
  void reset_on_closing(bool resets) {
    const linger option{.l_onoff = resets ? 1 : 0, .l_linger = 0};
    setsockopt(stream_.tcp().socket().native_handle(), SOL_SOCKET, SO_LINGER, &option,
               sizeof option);
  }

  void write_part(Step next) {
    reset_on_closing(!is_chunked() && !is_head_);
    stream_.tcp().expires_after(time_allowed(part_.size(), server_.limits));
    asio::async_write(stream_, asio::buffer(part_), then(next));
  }

  void on_part_written(error_code error) { std::exchange(part_written_, {}).set_value(!error); }

  /// After a failure the last chunk is left out, which tells the client that the body is not whole.
  void write_last_part(const Response& response) {
    response_.keep_alive(false);
    if (response.status != static_cast<int>(wire::status::ok)) {
      return on_written(is_chunked() || is_head_ ? error_code{} : asio::error::operation_aborted);
    }
    frame(response.body, /*is_first=*/false);
    part_ += is_chunked() ? "0\r\n\r\n" : "";
    write_part(&Connection::on_last_part_written);
  }

  void on_last_part_written(error_code error) {
    if (!error) {
      reset_on_closing(false);
    }
    on_written(error);
  }

  /// Runs on a worker, while the server's thread leaves the socket alone.
  ///
  /// A client that has only finished sending, as `nc -N` does, looks like one that has gone, until
  /// it is sent something. Every response begins with "H", so that byte is sent ahead.
  bool has_hung_up() {
    if (server_.has_stopped || is_sent_in_parts_) {
      return server_.has_stopped;  // Sending the next part will tell.
    }
    pollfd watched{.fd = stream_.tcp().socket().native_handle(), .events = POLLRDHUP};
    if (poll(&watched, 1, 0) <= 0) {
      return false;
    }
    if (stream_.tls() != nullptr) {
      return true;
    }
    const int wait_ms = has_sent_first_byte_ ? 0 : kResetWaitMs;
    has_sent_first_byte_ =
        has_sent_first_byte_ || send(watched.fd, "H", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
    watched.events = 0;  // A reset is reported unasked.
    return poll(&watched, 1, wait_ms) > 0;
  }

  /// Answers a request that was not read to its end, and then closes the connection.
  void refuse(const Problem& problem) {
    keep_alive_ = false;
    write(problem.to_response());
  }

  void write(Response response) {
    end_idling();
    parser_.reset();
    buffered_.set(0);
    if (is_sent_in_parts_) {
      return write_last_part(response);
    }
    if (response.body.size() > kSmallBodyBytes &&
        buffered_.set(response.body.size()) > server_.limits.buffered_bytes) {
      buffered_.set(0);
      response = Problem(kUnavailable, kTooManyLargeBodies).to_response();
    }
    response_ = {static_cast<wire::status>(response.status), version_};
    response_.set(wire::field::content_type, response.content_type);
    response_.set("X-Content-Type-Options", "nosniff");
    for (const auto& [name, value] : response.headers) {
      response_.set(name, value);
    }
    response_.keep_alive(keep_alive_ && !server_.stopping);
    response_.content_length(response.body.size());
    if (!is_head_) {
      response_.body() = std::move(response.body);
    }
    stream_.tcp().expires_after(time_allowed(response_.body().size(), server_.limits));
    auto& serializer = serializer_.emplace(response_);
    if (std::exchange(has_sent_first_byte_, false)) {
      error_code never;
      serializer.next(never, [&](error_code&, const auto& /*buffers*/) { serializer.consume(1); });
    }
    wire::async_write(stream_, serializer, then(&Connection::on_written));
  }

  void on_written(error_code error) {
    busy_.set(0);
    buffered_.set(0);
    std::string().swap(response_.body());
    if (error) {
      return;
    }
    if (response_.keep_alive()) {
      return read_header();
    }
    stream_.tcp().expires_after(kLinger);
    if (Stream::Tls* const tls = stream_.tls()) {
      tls->async_shutdown(then(&Connection::hang_up));
    } else {
      hang_up({});
    }
  }

  /// Ignores a failed TLS shutdown: it fails while a body is still arriving, which is just when
  /// the input must be drained.
  void hang_up(error_code ignored) {
    discard_input(stream_.tcp().socket().shutdown(tcp::socket::shutdown_send, ignored));
  }

  /// Closing with input unread resets the connection, and the client may lose the response.
  void discard_input(error_code error) {
    if (!error) {
      buffer_.clear();
      stream_.tcp().async_read_some(buffer_.prepare(kReadBytes), then(&Connection::discard_input));
    }
  }

  Stream stream_;
  ServerState& server_;
  CountedAmount open_{server_.connections};
  CountedAmount surplus_{server_.surplus_connections};
  CountedAmount busy_{server_.requests};
  CountedAmount buffered_{server_.buffered_bytes};
  beast::flat_buffer buffer_{2 * kReadBytes};
  std::optional<wire::request_parser<wire::string_body>> parser_;
  Request request_;
  wire::response<wire::string_body> response_;
  std::optional<wire::response_serializer<wire::string_body>> serializer_;
  // The worker and the server's thread take turns at these three.
  std::string part_;
  std::promise<bool> part_written_;
  bool is_sent_in_parts_ = false;
  std::optional<std::list<Connection*>::iterator> idle_entry_;
  Clock::time_point idle_since_;
  Clock::time_point body_began_;
  unsigned version_ = 11;
  bool is_surplus_ = false;
  bool keep_alive_ = false;
  bool is_head_ = false;
  bool has_sent_first_byte_ = false;
};

}  // namespace fleetpulse::http::internal
