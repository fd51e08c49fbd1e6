#include "daemon/service/systemd.h"

#include <fmt/core.h>
#include <pthread.h>
#include <systemd/sd-daemon.h>

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <ctime>
#include <system_error>
#include <utility>

#include "answers/text.h"
#include "base/log.h"
#include "base/text.h"
#include "base/threads/mutex.h"

namespace fleetpulse::service {
namespace {

using std::chrono::microseconds;
using namespace std::chrono_literals;

constexpr std::size_t kMaxStatusBytes = 512;
/// Long enough to cover a wait for the disk, during which a start uses no CPU time.
constexpr Duration kExtension = 5 * kMinute;
constexpr Duration kTimeoutWithoutWatchdog = 2 * kMinute;

std::chrono::nanoseconds read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

}  // namespace

Notifier::Notifier() {
  if (std::uint64_t timeout_us = 0; sd_watchdog_enabled(/*unset_environment=*/0, &timeout_us) > 0) {
    watchdog_timeout_ = std::chrono::ceil<Duration>(microseconds{timeout_us});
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
  // Escapes line breaks, each of which would begin another NAME=VALUE.
  send("STATUS=" + to_valid_utf8(printable(line), kMaxStatusBytes));
}

void Notifier::alive() const {
  if (watchdog_timeout_) {
    send("WATCHDOG=1");
  }
}

void Notifier::extend_timeout(Duration from_now) const {
  send(fmt::format("EXTEND_TIMEOUT_USEC={}", microseconds{from_now}.count()));
}

void Notifier::send(const std::string& message) const {
  const int result = sd_notify(/*unset_environment=*/0, message.c_str());
  if (result < 0 && !has_warned_.exchange(true)) {
    log(LogLevel::kWarning,
        "cannot notify systemd at NOTIFY_SOCKET: " + std::generic_category().message(-result));
  }
}

TimeoutExtension::TimeoutExtension(const Notifier& notifier, std::function<bool()> is_abandoned,
                                   Duration interval) {
  clockid_t cpu_clock{};
  pthread_getcpuclockid(pthread_self(), &cpu_clock);
  thread_ = std::jthread([&notifier, gives_up = std::move(is_abandoned), interval,
                          cpu_clock](const std::stop_token& stop) {
    Mutex mutex;
    const Lock lock(mutex);
    std::condition_variable_any woken;
    std::chrono::nanoseconds cpu_time{};
    do {
      if (const auto now = read_clock(cpu_clock); std::exchange(cpu_time, now) != now) {
        notifier.extend_timeout(kExtension);
      }
    } while (!woken.wait_for(mutex, stop, interval, [&] { return stop.stop_requested(); }) &&
             !gives_up());
  });
}

Watchdog::Watchdog(const Notifier& notifier, std::string serving_status)
    : notifier_(notifier),
      serving_status_(std::move(serving_status)),
      // Half the timeout, so that the log says why before systemd ends the process.
      stuck_after_(notifier.watchdog_timeout().value_or(kTimeoutWithoutWatchdog) / 2) {}

Duration Watchdog::interval() const {
  return std::clamp<Duration>(stuck_after_ / 4, 10ms, 1s);
}

void Watchdog::check(const std::shared_ptr<const Publication>& latest, Clock::time_point now) {
  if (seen_.lock() != latest) {
    seen_ = latest;
    seen_at_ = now;
    notifier_.alive();
    show(latest->why_not_ready().value_or(serving_status_));
    if (std::exchange(is_stuck_, false)) {
      log(LogLevel::kInfo, "the pipeline is moving again");
    }
  } else if (now - seen_at_ >= stuck_after_ && !std::exchange(is_stuck_, true)) {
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
