#pragma once

#include <chrono>
#include <functional>
#include <utility>

namespace fleetpulse {

/// Stops long work that nobody waits for. While the object lives, `poll` on the same thread calls
/// `check` about ten times a second, and `check` throws if the work should stop.
class AbandonmentCheck {
 public:
  explicit AbandonmentCheck(std::function<void()> check)
      : check_(std::move(check)), outer_(std::exchange(innermost(), this)) {}
  AbandonmentCheck(const AbandonmentCheck&) = delete;
  AbandonmentCheck& operator=(const AbandonmentCheck&) = delete;
  ~AbandonmentCheck() { innermost() = outer_; }

  /// Cheap enough for every read of the store.
  static void poll() {
    if (AbandonmentCheck* const self = innermost(); self != nullptr && Clock::now() > self->due_) {
      self->due_ = Clock::now() + kInterval;
      self->check_();
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{100};

  static AbandonmentCheck*& innermost() {
    static thread_local AbandonmentCheck* check = nullptr;
    return check;
  }

  std::function<void()> check_;
  AbandonmentCheck* outer_;
  Clock::time_point due_ = Clock::now() + kInterval;
};

}  // namespace fleetpulse
