#pragma once

// What a service of Type=notify owes systemd. The protocol is sd_notify(3)'s: lines of NAME=VALUE
// in a datagram.

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "daemon/config/environment.h"
#include "daemon/service/publication.h"

namespace fleetpulse::service {

/// Without NOTIFY_SOCKET it does nothing. Any thread may call it, and no call blocks or fails.
class Notifier {
 public:
  explicit Notifier(const Environment& environment);
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;
  ~Notifier();

  void ready() const;
  void reloading() const;  ///< `ready` ends it.
  void stopping() const;
  void status(std::string_view line) const;
  void alive() const;
  void extend_timeout(Duration from_now) const;

  /// How long systemd waits for `alive`; absent if it does not watch this process.
  std::optional<Duration> watchdog_timeout() const { return watchdog_timeout_; }

 private:
  void send(std::string_view message) const;

  std::string address_;
  int socket_ = -1;
  std::optional<Duration> watchdog_timeout_;
};

/// While it exists, puts off systemd's timeout for as long as the thread that made it keeps using
/// the processor. A store that rebuilds for an hour is given the hour; a start that hangs is not.
class TimeoutExtension {
 public:
  /// Gives up once `is_abandoned`, which another thread calls, says so.
  TimeoutExtension(const Notifier& notifier, std::function<bool()> is_abandoned,
                   Duration interval = std::chrono::seconds{1});

 private:
  std::jthread thread_;
};

/// Vouches for the daemon only while its writer publishes, which a healthy one does every second
/// even if Kafka is away or the disk is full. Also keeps the line in `systemctl status` current.
class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;

  /// `serving` is the status while all is well.
  Watchdog(const Notifier& notifier, std::string serving);

  /// How often to call `check`.
  Duration interval() const;

  void check(const std::shared_ptr<const Publication>& latest, Clock::time_point now);

 private:
  void show(std::string status);

  const Notifier& notifier_;
  const std::string serving_;
  const Duration patience_;
  std::weak_ptr<const Publication> seen_;
  Clock::time_point seen_at_;
  bool is_stuck_ = false;
  std::string shown_;
};

}  // namespace fleetpulse::service
