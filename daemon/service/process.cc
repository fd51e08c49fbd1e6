#include "daemon/service/process.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <cerrno>
#include <csignal>
#include <system_error>

namespace fleetpulse::service {
namespace {

/// Readable once a stop has been requested. A signal handler may write to a descriptor.
int stop_descriptor = -1;

void on_signal(int /*signal*/) {
  const int interrupted_errno = errno;
  request_stop();
  errno = interrupted_errno;
}

}  // namespace

std::string_view version() {
  return FLEETPULSE_VERSION;
}

Time wall_clock() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

void prepare_to_serve() {
  stop_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (stop_descriptor < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot watch for signals");
  }
  std::signal(SIGTERM, on_signal);
  std::signal(SIGINT, on_signal);
  std::signal(SIGPIPE, SIG_IGN);
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

void request_stop() {
  eventfd_write(stop_descriptor, 1);
}

bool wait_for_stop(Duration timeout) {
  pollfd watched{.fd = stop_descriptor, .events = POLLIN};
  int ready = 0;
  do {
    ready = poll(&watched, 1, static_cast<int>(timeout.count()));
  } while (ready < 0 && errno == EINTR);
  return ready > 0;
}

}  // namespace fleetpulse::service
