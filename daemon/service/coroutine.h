#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <thread>

#include "base/threads/mutex.h"

namespace fleetpulse::service {

/// A function that can pause at any depth of calls. It has a thread for the sake of the stack, but
/// runs only while its owner waits in `resume`, so the two share data without locks.
class Coroutine {
 public:
  using Pause = std::function<void()>;

  /// `function` begins at the first `resume`.
  explicit Coroutine(std::function<void(const Pause&)> function);
  /// Unwinds a paused function, by throwing from its `Pause`.
  ~Coroutine();

  /// Runs the function until it pauses or ends. Throws what it throws.
  void resume();

 private:
  struct Cancelled : std::exception {};

  void run(const std::function<void(const Pause&)>& function);
  void wait_for_resume() REQUIRES(mutex_);

  Mutex mutex_;
  std::condition_variable_any changed_;
  bool is_running_ GUARDED_BY(mutex_) = false;
  bool has_ended_ GUARDED_BY(mutex_) = false;
  std::exception_ptr failure_ GUARDED_BY(mutex_);
  std::thread thread_;
};

}  // namespace fleetpulse::service
