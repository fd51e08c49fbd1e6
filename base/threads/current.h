#pragma once

#include <memory>
#include <utility>

#include "base/threads/mutex.h"

namespace fleetpulse {

/// A value that one thread replaces while others use it. The lock covers only a pointer's copy.
template <class Value>
class Current {
 public:
  Current() = default;
  explicit Current(std::shared_ptr<Value> value) : value_(std::move(value)) {}

  std::shared_ptr<Value> get() const {
    const Lock lock(mutex_);
    return value_;
  }

  void set(std::shared_ptr<Value> value) {
    const Lock lock(mutex_);
    value_.swap(value);  // The old one is freed after the lock is.
  }

 private:
  mutable Mutex mutex_;
  std::shared_ptr<Value> value_ GUARDED_BY(mutex_);
};

}  // namespace fleetpulse
