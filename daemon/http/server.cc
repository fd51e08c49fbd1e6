#include "daemon/http/server.h"

#include <utility>  // Boost 1.74's Asio uses it without including it.

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <limits>
#include <list>
#include <optional>
#include <thread>

#include "base/threads/current.h"
#include "daemon/http/stream.h"

namespace fleetpulse::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace wire = beast::http;
using asio::ip::tcp;
using beast::error_code;
using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::size_t kMaxHeaderBytes = 32'768;
constexpr std::size_t kReadBytes = 65'536;
constexpr std::size_t kSmallBodyBytes = 65'536;
constexpr Duration kLinger = 2s;
/// Connections past the limit that are told so. Any more are just closed.
constexpr std::size_t kMaxRefusals = 256;
constexpr const char* kTooManyLargeBodies = "too many large bodies are waiting; try again";

class Connection;

/// What all connections share. A connection may end on whichever thread drops its responder.
struct Shared {
  Limits limits;
  Router router;
  Current<const TlsContext> tls;
  std::list<Connection*> idle;  ///< Those that await a request, longest first.
  std::atomic<std::size_t> connections = 0;
  std::atomic<std::size_t> surplus_connections = 0;
  std::atomic<std::size_t> requests = 0;
  std::atomic<std::size_t> buffered_bytes = 0;
  bool stopping = false;
};

/// One holder's part of a shared count, given back when the holder goes.
class Share {
 public:
  explicit Share(std::atomic<std::size_t>& total) : total_(total) {}
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() { set(0); }

  /// Returns the new total.
  std::size_t set(std::size_t amount) { return total_ += amount - std::exchange(amount_, amount); }

 private:
  std::atomic<std::size_t>& total_;
  std::size_t amount_ = 0;
};

Request head_of(const wire::request<wire::string_body>& message) {
  Request request{.method = std::string(message.method_string()),
                  .target = std::string(message.target())};
  for (const auto& field : message) {
    request.headers.emplace(absl::AsciiStrToLower(std::string(field.name_string())),
                            std::string(field.value()));
  }
  return request;
}

Duration time_allowed(std::size_t bytes, const Limits& limits) {
  const double seconds = static_cast<double>(bytes) / static_cast<double>(limits.least_bytes_per_s);
  return std::min(limits.transfer, limits.transfer_grace + from_seconds(seconds));
}

bool is_plain_http(error_code handshake_error) {
  return handshake_error.category() == asio::error::get_ssl_category() &&
         ERR_GET_REASON(static_cast<unsigned>(handshake_error.value())) == SSL_R_HTTP_REQUEST;
}

/// Reads a request, waits for its answer, writes that, and begins again.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, Shared& shared) : stream_(std::move(socket)), shared_(shared) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { end_idling(); }

  void start() {
    is_surplus_ = shared_.connections >= shared_.limits.connections && !close_longest_idle();
    if (!is_surplus_) {
      open_.set(1);
      begin_idling();
    } else if (surplus_.set(1) > kMaxRefusals) {
      return;
    }
    if (const auto context = shared_.tls.get()) {
      stream_.tcp().expires_after(is_surplus_ ? kLinger : shared_.limits.transfer_grace);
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
      idle_entry_ = shared_.idle.insert(shared_.idle.end(), this);
    }
  }

  void end_idling() {
    if (idle_entry_) {
      shared_.idle.erase(*std::exchange(idle_entry_, std::nullopt));
    }
  }

  /// So that clients which hold connections and say nothing cannot shut out a health check.
  bool close_longest_idle() const {
    if (shared_.idle.empty() ||
        Clock::now() - shared_.idle.front()->idle_since_ < shared_.limits.idle_when_full) {
      return false;
    }
    Connection& idlest = *shared_.idle.front();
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
              fmt::format("all {} connections are in use; try again", shared_.limits.connections)});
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
    stream_.tcp().expires_after(shared_.limits.idle);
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
    if (std::optional<Response> refusal = shared_.router.refusal_of(request_)) {
      keep_alive_ = keep_alive_ && parser_->is_done();
      return write(*std::move(refusal));
    }
    if (shared_.requests > shared_.limits.requests() && !shared_.router.is_vital(request_)) {
      return refuse({kUnavailable, fmt::format("{} requests are under way; try again",
                                               shared_.limits.requests())});
    }
    if (parser_->content_length().value_or(0) > shared_.limits.body_bytes) {
      return on_read_error(wire::error::body_limit);
    }
    parser_->body_limit(shared_.limits.body_bytes);
    body_began_ = Clock::now();
    if (version_ >= 11 && beast::iequals(header[wire::field::expect], "100-continue")) {
      response_ = {wire::status::continue_, version_};
      stream_.tcp().expires_after(shared_.limits.transfer_grace);
      wire::async_write(stream_, response_, then(&Connection::read_body));
    } else {
      read_body({});
    }
  }

  void read_body(error_code error) {
    if (error) {
      return on_read_error(error);
    }
    const std::size_t bytes = parser_->get().body().size();
    if (bytes > kSmallBodyBytes && buffered_.set(bytes) > shared_.limits.buffered_bytes) {
      return refuse({kUnavailable, kTooManyLargeBodies});
    }
    if (parser_->is_done()) {
      return dispatch();
    }
    stream_.tcp().expires_at(body_began_ + time_allowed(bytes, shared_.limits));
    buffer_.reserve(kReadBytes);  // Beast reads no more at once than the buffer has room for.
    wire::async_read_some(stream_, buffer_, *parser_, then(&Connection::read_body));
  }

  void on_read_error(error_code error) {
    const bool is_about_http = error.category() == error_code(wire::error::bad_method).category();
    if (error == wire::error::body_limit) {
      refuse(
          {kContentTooLarge,
           fmt::format("a body may hold {} bytes; send this in parts", shared_.limits.body_bytes),
           "body"});
    } else if (error == wire::error::header_limit) {
      refuse({kHeadersTooLarge, fmt::format("headers may hold {} bytes", kMaxHeaderBytes)});
    } else if (is_about_http && error != wire::error::end_of_stream) {
      refuse({kBadRequest, "the request is not valid HTTP: " + error.message()});
    }
  }

  void dispatch() {
    request_.body = std::move(parser_->get().body());
    shared_.router.dispatch(
        std::exchange(request_, {}), [self = shared_from_this()](Response response) {
          asio::post(self->stream_.get_executor(), [self, answer = std::move(response)]() mutable {
            self->write(std::move(answer));
          });
        });
  }

  /// Answers a request that was not read to its end, after which the connection is of no use.
  void refuse(const Problem& problem) {
    keep_alive_ = false;
    write(problem.to_response());
  }

  void write(Response response) {
    end_idling();
    parser_.reset();
    buffered_.set(0);
    if (response.body.size() > kSmallBodyBytes &&
        buffered_.set(response.body.size()) > shared_.limits.buffered_bytes) {
      buffered_.set(0);
      response = Problem(kUnavailable, kTooManyLargeBodies).to_response();
    }
    response_ = {static_cast<wire::status>(response.status), version_};
    response_.set(wire::field::content_type, response.content_type);
    response_.set("X-Content-Type-Options", "nosniff");
    for (const auto& [name, value] : response.headers) {
      response_.set(name, value);
    }
    response_.keep_alive(keep_alive_ && !shared_.stopping);
    response_.content_length(response.body.size());
    if (!is_head_) {
      response_.body() = std::move(response.body);
    }
    stream_.tcp().expires_after(time_allowed(response_.body().size(), shared_.limits));
    wire::async_write(stream_, response_, then(&Connection::on_written));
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

  /// TLS fails to end cleanly when a body is still coming, and that is when lingering matters.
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
  Shared& shared_;
  Share open_{shared_.connections};
  Share surplus_{shared_.surplus_connections};
  Share busy_{shared_.requests};
  Share buffered_{shared_.buffered_bytes};
  beast::flat_buffer buffer_{2 * kReadBytes};
  std::optional<wire::request_parser<wire::string_body>> parser_;
  Request request_;
  wire::response<wire::string_body> response_;
  std::optional<std::list<Connection*>::iterator> idle_entry_;
  Clock::time_point idle_since_;
  Clock::time_point body_began_;
  unsigned version_ = 11;
  bool is_surplus_ = false;
  bool keep_alive_ = false;
  bool is_head_ = false;
};

[[noreturn]] void fail_to_listen(const Address& address, error_code error) {
  throw ListenError(fmt::format("cannot listen on {}: {}", address.to_string(), error.message()));
}

tcp::endpoint endpoint_of(const Address& address) {
  asio::io_context context;
  error_code error;
  const auto found =
      tcp::resolver(context).resolve(address.host, std::to_string(address.port), error);
  if (error) {
    fail_to_listen(address, error);
  }
  return *found.begin();
}

}  // namespace

Address resolve(const Address& address) {
  return {endpoint_of(address).address().to_string(), address.port};
}

class Server::Impl {
 public:
  Impl(const Address& address, const Limits& limits) : shared_{.limits = limits} {
    try {
      const tcp::endpoint endpoint = endpoint_of(address);
      acceptor_ = tcp::acceptor(context_, endpoint, /*reuse_addr=*/true);
      address_ = {endpoint.address().to_string(), acceptor_.local_endpoint().port()};
    } catch (const boost::system::system_error& error) {
      fail_to_listen(address, error.code());
    }
  }

  const Address& address() const { return address_; }

  void use_tls(TlsContext context) {
    shared_.tls.set(std::make_shared<const TlsContext>(std::move(context)));
  }

  void start(Router router) {
    shared_.router = std::move(router);
    accept();
    thread_ = std::thread([this] { context_.run(); });
  }

  void stop(Duration grace) {
    if (!thread_.joinable()) {
      return;
    }
    asio::post(context_, [this, deadline = Clock::now() + grace] {
      shared_.stopping = true;
      acceptor_.close();
      stop_when_idle(deadline);
    });
    thread_.join();
  }

 private:
  void accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (shared_.stopping) {
        return;
      }
      if (error) {  // Out of descriptors, most likely: trying again at once would spin.
        return after(100ms, [this] { accept(); });
      }
      if (const error_code is_gone = socket.set_option(tcp::no_delay(true), error); !is_gone) {
        std::make_shared<Connection>(std::move(socket), shared_)->start();
      }
      accept();
    });
  }

  void stop_when_idle(Clock::time_point deadline) {
    if (shared_.requests == 0 || Clock::now() >= deadline) {
      context_.stop();
    } else {
      after(5ms, [this, deadline] { stop_when_idle(deadline); });
    }
  }

  void after(Duration delay, std::function<void()> action) {
    timer_.expires_after(delay);
    timer_.async_wait([action = std::move(action)](error_code cancelled) {
      if (!cancelled) {
        action();
      }
    });
  }

  Shared shared_;  // Outlives the context, whose pending handlers own the connections.
  asio::io_context context_{1};
  tcp::acceptor acceptor_{context_};
  asio::steady_timer timer_{context_};
  Address address_;
  std::thread thread_;
};

Server::Server(const Address& address, const Limits& limits)
    : impl_(std::make_unique<Impl>(address, limits)) {}

Server::~Server() {
  impl_->stop(Duration::zero());
}

const Address& Server::address() const {
  return impl_->address();
}

void Server::use_tls(TlsContext context) {
  impl_->use_tls(std::move(context));
}

void Server::start(Router router) {
  impl_->start(std::move(router));
}

void Server::stop(Duration grace) {
  impl_->stop(grace);
}

}  // namespace fleetpulse::http
