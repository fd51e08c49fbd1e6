#pragma once

// Tells systemd of the daemon's state, as a service of Type=notify must. See sd_notify(3).

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "daemon/service/publication.h"

namespace fleetpulse::service {

/// Does nothing without NOTIFY_SOCKET. Any thread may call it. No call throws, and the first
/// failure is logged. A call waits if systemd's queue of notices is full.
class Notifier {
 public:
  Notifier();

  void ready() const;
  void reloading() const;  ///< Call `ready` once the reload is over.
  void stopping() const;
  void status(std::string_view line) const;
  void alive() const;
  void extend_timeout(Duration from_now) const;

  /// How long systemd waits for `alive`; absent if it does not watch this process.
  std::optional<Duration> watchdog_timeout() const { return watchdog_timeout_; }

 private:
  void send(const std::string& message) const;

  mutable std::atomic<bool> has_warned_ = false;
  std::optional<Duration> watchdog_timeout_;
};

/// While it exists, extends systemd's start-up timeout for as long as the thread that made it uses
/// CPU time. A store may then rebuild for an hour, while a start that hangs still times out.
class TimeoutExtension {
 public:
  /// Stops extending once `is_abandoned` returns true. Another thread calls it each `interval`.
  TimeoutExtension(const Notifier& notifier, std::function<bool()> is_abandoned,
                   Duration interval = std::chrono::seconds{1});

 private:
  std::jthread thread_;
};

/// Answers systemd's watchdog only while the writer publishes, which a healthy writer does every
/// second even if Kafka is down or the disk is full. Also updates the line in `systemctl status`.
class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;

  /// `serving_status` is shown while all is well.
  Watchdog(const Notifier& notifier, std::string serving_status);

  /// How often to call `check`.
  Duration interval() const;

  void check(const std::shared_ptr<const Publication>& latest, Clock::time_point now);

 private:
  void show(std::string status);

  const Notifier& notifier_;
  const std::string serving_status_;
  const Duration stuck_after_;
  std::weak_ptr<const Publication> seen_;
  Clock::time_point seen_at_;
  bool is_stuck_ = false;
  std::string shown_;
};

}  // namespace fleetpulse::service
