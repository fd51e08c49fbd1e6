#include "daemon/http/server.h"

#include <utility>  // Boost 1.74's Asio uses it without including it.

#include <fmt/core.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <thread>

#include "daemon/http/connection.h"

namespace fleetpulse::http {
namespace {

using boost::asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

[[noreturn]] void fail_to_listen(const Address& address, error_code error) {
  throw ListenError(fmt::format("cannot listen on {}: {}", address.to_string(), error.message()));
}

tcp::endpoint endpoint_of(const Address& address) {
  boost::asio::io_context context;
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

struct Server::Impl {
  using Clock = std::chrono::steady_clock;

  explicit Impl(const Limits& limits) : state{.limits = limits} {}

  void accept() {
    acceptor.async_accept([this](error_code error, tcp::socket socket) {
      if (state.stopping) {
        return;
      }
      if (error) {  // Out of descriptors, most likely: trying again at once would spin.
        return after(100ms, [this] { accept(); });
      }
      if (const error_code is_gone = socket.set_option(tcp::no_delay(true), error); !is_gone) {
        std::make_shared<internal::Connection>(std::move(socket), state)->start();
      }
      accept();
    });
  }

  void stop_when_idle(Clock::time_point deadline) {
    if (state.requests == 0 || Clock::now() >= deadline) {
      context.stop();
    } else {
      after(5ms, [this, deadline] { stop_when_idle(deadline); });
    }
  }

  void after(Duration delay, std::function<void()> action) {
    timer.expires_after(delay);
    timer.async_wait([action = std::move(action)](error_code cancelled) {
      if (!cancelled) {
        action();
      }
    });
  }

  internal::ServerState state;  // Outlives `context`, whose pending handlers own the connections.
  boost::asio::io_context context{1};
  tcp::acceptor acceptor{context};
  boost::asio::steady_timer timer{context};
  std::thread thread;
};

Server::Server(const Address& address, const Limits& limits)
    : impl_(std::make_unique<Impl>(limits)) {
  try {
    const tcp::endpoint endpoint = endpoint_of(address);
    impl_->acceptor = tcp::acceptor(impl_->context, endpoint, /*reuse_addr=*/true);
    address_ = {endpoint.address().to_string(), impl_->acceptor.local_endpoint().port()};
  } catch (const boost::system::system_error& error) {
    fail_to_listen(address, error.code());
  }
}

Server::~Server() {
  stop(Duration::zero());
}

void Server::use_tls(TlsContext context) {
  impl_->state.tls.set(std::make_shared<const TlsContext>(std::move(context)));
}

void Server::start(Router router) {
  impl_->state.router = std::move(router);
  impl_->accept();
  impl_->thread = std::thread([this] { impl_->context.run(); });
}

void Server::stop(Duration grace) {
  if (!impl_->thread.joinable()) {
    return;
  }
  boost::asio::post(impl_->context, [this, deadline = Impl::Clock::now() + grace] {
    impl_->state.stopping = true;
    impl_->acceptor.close();
    impl_->stop_when_idle(deadline);
  });
  impl_->thread.join();
  impl_->state.has_stopped = true;
}

}  // namespace fleetpulse::http
