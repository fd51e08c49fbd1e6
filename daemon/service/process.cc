#include "daemon/service/process.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <span>
#include <system_error>

namespace fleetpulse::service {
namespace {

// Each is readable once its request has been made. They are descriptors because a signal handler
// can safely write to one.
int stop_descriptor = -1;
int reload_descriptor = -1;

void on_signal(int signal) {
  const int interrupted_errno = errno;
  eventfd_write(signal == SIGHUP ? reload_descriptor : stop_descriptor, 1);
  errno = interrupted_errno;
}

int new_descriptor() {
  const int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (descriptor < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot watch for signals");
  }
  return descriptor;
}

bool wait_for_any(std::span<pollfd> watched, Duration timeout) {
  int ready = 0;
  do {
    ready = poll(watched.data(), watched.size(), static_cast<int>(timeout.count()));
  } while (ready < 0 && errno == EINTR);
  return ready > 0;
}

}  // namespace

std::string_view version() {
  return FLEETPULSE_VERSION;
}

Time wall_clock() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

void prepare_to_serve() {
  stop_descriptor = new_descriptor();
  std::signal(SIGTERM, on_signal);
  std::signal(SIGINT, on_signal);
  std::signal(SIGPIPE, SIG_IGN);
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

void reload_on_hangup() {
  reload_descriptor = new_descriptor();
  std::signal(SIGHUP, on_signal);
}

void request_stop() {
  eventfd_write(stop_descriptor, 1);
}

bool wait_for_stop(Duration timeout) {
  pollfd watched{.fd = stop_descriptor, .events = POLLIN};
  return wait_for_any({&watched, 1}, timeout);
}

Order wait_for_signal(Duration timeout) {
  std::array watched{pollfd{.fd = stop_descriptor, .events = POLLIN},
                     pollfd{.fd = reload_descriptor, .events = POLLIN}};
  wait_for_any(watched, timeout);
  if (watched[0].revents != 0) {
    return Order::kStop;
  }
  eventfd_t requests = 0;
  return eventfd_read(reload_descriptor, &requests) == 0 ? Order::kReload : Order::kNone;
}

}  // namespace fleetpulse::service
