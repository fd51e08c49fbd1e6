#include "daemon/service/systemd.h"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <ctime>
#include <mutex>
#include <utility>

#include "answers/text.h"
#include "base/numbers.h"
#include "base/text.h"
#include "daemon/service/log.h"

namespace fleetpulse::service {
namespace {

using std::chrono::microseconds;
using namespace std::chrono_literals;

constexpr std::size_t kMaxStatusBytes = 512;
/// Covers a wait for the disk, during which a start uses no processor.
constexpr Duration kExtension = 5 * kMinute;
constexpr Duration kPatienceWithoutWatchdog = 2 * kMinute;

std::string value_in(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

std::chrono::nanoseconds read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

}  // namespace

Notifier::Notifier(const Environment& environment)
    : address_(value_in(environment, "NOTIFY_SOCKET")) {
  if (address_.empty()) {
    return;
  }
  if (address_.size() > sizeof(sockaddr_un::sun_path) ||
      !(address_.starts_with('/') || address_.starts_with('@'))) {
    log(LogLevel::kWarning, "NOTIFY_SOCKET names no Unix socket, so systemd is told nothing");
    return;
  }
  if (address_.starts_with('@')) {
    address_.front() = '\0';  // Linux's abstract namespace.
  }
  socket_ = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const std::string watched = value_in(environment, "WATCHDOG_PID");
  const auto timeout_us = parse_plain<std::int64_t>(value_in(environment, "WATCHDOG_USEC"));
  if (timeout_us > 0 && (watched.empty() || watched == std::to_string(getpid()))) {
    watchdog_timeout_ = std::chrono::ceil<Duration>(microseconds{*timeout_us});
  }
}

Notifier::~Notifier() {
  if (socket_ >= 0) {
    close(socket_);
  }
}

void Notifier::ready() const {
  send("READY=1");
}

void Notifier::reloading() const {
  send(fmt::format("RELOADING=1\nMONOTONIC_USEC={}",
                   std::chrono::floor<microseconds>(read_clock(CLOCK_MONOTONIC)).count()));
}

void Notifier::stopping() const {
  send("STOPPING=1");
}

void Notifier::status(std::string_view line) const {
  // A line break would begin another assignment.
  send("STATUS=" + to_valid_utf8(answers::printable(line), kMaxStatusBytes));
}

void Notifier::alive() const {
  if (watchdog_timeout_) {
    send("WATCHDOG=1");
  }
}

void Notifier::extend_timeout(Duration from_now) const {
  send(fmt::format("EXTEND_TIMEOUT_USEC={}", microseconds{from_now}.count()));
}

void Notifier::send(std::string_view message) const {
  if (socket_ >= 0) {
    sockaddr_un address{.sun_family = AF_UNIX};
    std::ranges::copy(address_, address.sun_path);
    sendto(socket_, message.data(), message.size(), MSG_NOSIGNAL,
           reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + address_.size()));
  }
}

TimeoutExtension::TimeoutExtension(const Notifier& notifier, std::function<bool()> is_abandoned,
                                   Duration interval) {
  clockid_t work_clock{};
  pthread_getcpuclockid(pthread_self(), &work_clock);
  thread_ = std::jthread([&notifier, gives_up = std::move(is_abandoned), interval,
                          work_clock](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any woken;
    std::chrono::nanoseconds worked{};
    do {
      if (const auto now = read_clock(work_clock); std::exchange(worked, now) != now) {
        notifier.extend_timeout(kExtension);
      }
    } while (!woken.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); }) &&
             !gives_up());
  });
}

Watchdog::Watchdog(const Notifier& notifier, std::string serving)
    : notifier_(notifier),
      serving_(std::move(serving)),
      // Early enough for the log to say why systemd ends the process.
      patience_(notifier.watchdog_timeout().value_or(kPatienceWithoutWatchdog) / 2) {}

Duration Watchdog::interval() const {
  return std::clamp<Duration>(patience_ / 4, 10ms, 1s);
}

void Watchdog::check(const std::shared_ptr<const Publication>& latest, Clock::time_point now) {
  if (seen_.lock() != latest) {
    seen_ = latest;
    seen_at_ = now;
    notifier_.alive();
    show(latest->why_not_ready().value_or(serving_));
    if (std::exchange(is_stuck_, false)) {
      log(LogLevel::kInfo, "the pipeline is moving again");
    }
  } else if (now - seen_at_ >= patience_ && !std::exchange(is_stuck_, true)) {
    show(fmt::format("the pipeline is stuck: it has published nothing for {:.0f} s",
                     std::chrono::duration<double>(now - seen_at_).count()));
    log(LogLevel::kError, shown_);
  }
}

void Watchdog::show(std::string status) {
  if (status != shown_) {
    shown_ = std::move(status);
    notifier_.status(shown_);
  }
}

}  // namespace fleetpulse::service
