#pragma once

#include <functional>
#include <thread>

#include "daemon/notices/receiver.h"
#include "daemon/notices/shared_log.h"

namespace fleetpulse::notices {

/// Follows the log for one receiver, on a thread of its own so that the receiver holds up nothing.
/// What fails is sent again, in its latest version.
class Sender {
 public:
  /// `shared` must outlive the sender. `context` is called from its thread.
  Sender(NotifySettings settings, Receiver receiver, SharedLog& shared,
         std::function<answers::NoticeContext()> context);

  const std::string& name() const { return settings_.name; }
  metrics::ReceiverHealth health() const;
  /// Destruction still waits for a request that is under way.
  void request_stop() { thread_.request_stop(); }

 private:
  void run(const std::stop_token& stop);
  bool send_changes(const std::stop_token& stop);
  bool repeat_open(const std::stop_token& stop);
  /// Returns whether to go on to what follows.
  bool attempt(std::span<const std::shared_ptr<const Entry>> batch, bool is_repeat,
               const std::stop_token& stop);

  const NotifySettings settings_;
  Receiver receiver_;
  SharedLog& shared_;
  const std::function<answers::NoticeContext()> context_;
  Sequence caught_up_to_;
  int refusals_ = 0;
  std::chrono::steady_clock::time_point repeat_at_;
  mutable Mutex mutex_;
  metrics::ReceiverHealth health_ GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace fleetpulse::notices
