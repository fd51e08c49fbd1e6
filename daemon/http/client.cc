#include "daemon/http/client.h"

#include <utility>  // Boost 1.74's Asio uses it without including it.

#include <fmt/core.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <limits>
#include <optional>
#include <stdexcept>

#include "daemon/http/stream.h"

namespace fleetpulse::http {
namespace {

namespace beast = boost::beast;
namespace wire = beast::http;
using beast::error_code;
using boost::asio::ip::tcp;
using boost::system::system_error;

constexpr Duration kConnectTimeout = std::chrono::seconds{10};
constexpr std::size_t kClientReadBytes = 65'536;

}  // namespace

class Client::Impl {
 public:
  Impl(BaseUrl url, const Credentials& credentials, Duration timeout)
      : url_(std::move(url)), token_(credentials.token), timeout_(timeout) {
    if (url_.has_tls) {
      tls_ = TlsContext::for_client(credentials.ca_file);
    }
  }

  Response send(const Request& request) {
    for (bool may_be_stale = stream_.has_value();; may_be_stale = false) {
      try {
        if (!may_be_stale) {
          connect();
        }
        return exchange(request);
      } catch (const system_error& error) {
        stream_.reset();
        if (!may_be_stale || error.code() == beast::error::timeout) {
          throw std::runtime_error(fmt::format("no answer from a daemon at {}: {}",
                                               url_.to_string(), error.code().message()));
        }
      }
    }
  }

 private:
  /// Beast's timeouts hold only for asynchronous operations, so each is begun and then awaited.
  template <class Begin>
  void await(Begin begin) {
    error_code outcome;
    begin([&outcome](error_code error, const auto&... /*result*/) { outcome = error; });
    context_.restart();
    context_.run();
    if (outcome) {
      throw system_error(outcome);
    }
  }

  void connect() {
    const auto endpoints =
        tcp::resolver(context_).resolve(url_.address.host, std::to_string(url_.address.port));
    Stream::Tcp& socket = stream_.emplace(tcp::socket(context_)).tcp();
    socket.expires_after(std::min(timeout_, kConnectTimeout));
    await([&](auto done) { socket.async_connect(endpoints, done); });
    socket.socket().set_option(tcp::no_delay(true));
    if (tls_) {
      shake_hands(stream_->begin_tls(*tls_));
    }
  }

  void shake_hands(Stream::Tls& stream) {
    SSL* const session = stream.native_handle();
    const std::string& host = url_.address.host;
    const bool expects_host =
        is_ip_address(host)
            ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) == 1
            : SSL_set1_host(session, host.c_str()) == 1 &&
                  SSL_set_tlsext_host_name(session, host.c_str()) == 1;
    if (!expects_host) {
      throw system_error(boost::asio::error::invalid_argument);
    }
    try {
      await(
          [&](auto done) { stream.async_handshake(boost::asio::ssl::stream_base::client, done); });
    } catch (const system_error& error) {
      const auto verdict = SSL_get_verify_result(session);
      stream_.reset();
      throw std::runtime_error(
          verdict == X509_V_OK
              ? fmt::format("no TLS from {}: {}; does it serve plain http://?", url_.to_string(),
                            error.code().message())
              : fmt::format("the certificate of {} is not trusted: {} (FLEETPULSE_CA_FILE names "
                            "the authorities to trust)",
                            url_.to_string(), X509_verify_cert_error_string(verdict)));
    }
  }

  Response exchange(const Request& request) {
    wire::request<wire::string_body> message;
    message.method_string(request.method);
    message.target(url_.path_prefix + request.target);
    message.set(wire::field::host, url_.address.to_string());
    if (!token_.empty()) {
      message.set(wire::field::authorization, "Bearer " + token_);
    }
    for (const auto& [name, value] : request.headers) {
      message.set(name, value);
    }
    message.body() = request.body;
    message.prepare_payload();
    stream_->tcp().expires_after(timeout_);
    await([&](auto done) { wire::async_write(*stream_, message, done); });

    beast::flat_buffer buffer;
    buffer.reserve(kClientReadBytes);
    wire::response_parser<wire::string_body> parser;
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());
    await([&](auto done) { wire::async_read(*stream_, buffer, parser, done); });
    auto answer = parser.release();
    if (!answer.keep_alive()) {
      stream_.reset();
    }
    return {.status = static_cast<int>(answer.result_int()),
            .content_type = std::string(answer[wire::field::content_type]),
            .body = std::move(answer.body())};
  }

  BaseUrl url_;
  std::string token_;
  Duration timeout_;
  std::optional<TlsContext> tls_;
  boost::asio::io_context context_{1};
  std::optional<Stream> stream_;
};

Client::Client(BaseUrl url, const Credentials& credentials, Duration timeout)
    : impl_(std::make_unique<Impl>(std::move(url), credentials, timeout)) {}

Client::~Client() = default;

Response Client::send(const Request& request) {
  return impl_->send(request);
}

}  // namespace fleetpulse::http
