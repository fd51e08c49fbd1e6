#include "daemon/http/client.h"

#include <utility>  // Boost 1.74's Asio uses it without including it.

#include <fmt/core.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <limits>
#include <stdexcept>

namespace fleetpulse::http {
namespace {

namespace beast = boost::beast;
namespace wire = beast::http;
using beast::error_code;
using boost::asio::ip::tcp;
using boost::system::system_error;

constexpr Duration kConnectTimeout = std::chrono::seconds{10};
constexpr std::size_t kReadBytes = 65'536;

}  // namespace

class Client::Impl {
 public:
  Impl(BaseUrl url, Duration timeout) : url_(std::move(url)), timeout_(timeout) {}

  Response send(const Request& request) {
    for (bool may_be_stale = stream_.socket().is_open();; may_be_stale = false) {
      try {
        if (!may_be_stale) {
          connect();
        }
        return exchange(request);
      } catch (const system_error& error) {
        stream_.close();
        if (!may_be_stale || error.code() == beast::error::timeout) {
          throw std::runtime_error(fmt::format("no answer from a daemon at http://{}: {}",
                                               url_.address.to_string(), error.code().message()));
        }
      }
    }
  }

 private:
  /// Beast's timeouts hold only for asynchronous operations, so each is begun and then awaited.
  template <class Begin>
  void await(Begin begin) {
    error_code outcome;
    begin([&outcome](error_code error, const auto& /*result*/) { outcome = error; });
    context_.restart();
    context_.run();
    if (outcome) {
      throw system_error(outcome);
    }
  }

  void connect() {
    const auto endpoints =
        tcp::resolver(context_).resolve(url_.address.host, std::to_string(url_.address.port));
    stream_.expires_after(std::min(timeout_, kConnectTimeout));
    await([&](auto done) { stream_.async_connect(endpoints, done); });
    stream_.socket().set_option(tcp::no_delay(true));
  }

  Response exchange(const Request& request) {
    wire::request<wire::string_body> message;
    message.method_string(request.method);
    message.target(url_.path_prefix + request.target);
    message.set(wire::field::host, url_.address.to_string());
    for (const auto& [name, value] : request.headers) {
      message.set(name, value);
    }
    message.body() = request.body;
    message.prepare_payload();
    stream_.expires_after(timeout_);
    await([&](auto done) { wire::async_write(stream_, message, done); });

    beast::flat_buffer buffer;
    buffer.reserve(kReadBytes);
    wire::response_parser<wire::string_body> parser;
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());
    await([&](auto done) { wire::async_read(stream_, buffer, parser, done); });
    auto answer = parser.release();
    if (!answer.keep_alive()) {
      stream_.close();
    }
    return {.status = static_cast<int>(answer.result_int()),
            .content_type = std::string(answer[wire::field::content_type]),
            .body = std::move(answer.body())};
  }

  BaseUrl url_;
  Duration timeout_;
  boost::asio::io_context context_{1};
  beast::tcp_stream stream_{context_};
};

Client::Client(BaseUrl url, Duration timeout)
    : impl_(std::make_unique<Impl>(std::move(url), timeout)) {}

Client::~Client() = default;

Response Client::send(const Request& request) {
  return impl_->send(request);
}

}  // namespace fleetpulse::http
