#pragma once

// A mutex that clang's thread-safety analysis understands, which libstdc++'s is not. Mark each
// member that a mutex protects with GUARDED_BY, and `make lint` fails on a use without the lock.

#include <absl/base/thread_annotations.h>

#include <mutex>

#ifndef GUARDED_BY
#define GUARDED_BY(mutex) ABSL_GUARDED_BY(mutex)
#endif
/// Marks a function or lambda whose caller holds `mutex`.
#define REQUIRES(mutex) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex)

namespace fleetpulse {

/// A std::condition_variable_any waits on the mutex itself.
class ABSL_LOCKABLE Mutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

/// Holds a mutex until the end of its scope.
class ABSL_SCOPED_LOCKABLE Lock {
 public:
  explicit Lock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : mutex_(mutex) { mutex_.lock(); }
  ~Lock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  Mutex& mutex_;
};

}  // namespace fleetpulse
