#pragma once

#include <memory>
#include <mutex>
#include <utility>

namespace fleetpulse {

/// A value that one thread replaces while others use it. The lock covers only a pointer's copy.
template <class Value>
class Current {
 public:
  Current() = default;
  explicit Current(std::shared_ptr<Value> value) : value_(std::move(value)) {}

  std::shared_ptr<Value> get() const {
    const std::scoped_lock lock(mutex_);
    return value_;
  }

  void set(std::shared_ptr<Value> value) {
    const std::scoped_lock lock(mutex_);
    value_.swap(value);  // The old one is freed after the lock is.
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<Value> value_;  // Guarded by mutex_.
};

}  // namespace fleetpulse
