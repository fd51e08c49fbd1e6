#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace fleetpulse::service {

/// Threads behind a bounded queue. Destruction waits for the tasks that have begun, and drops the
/// rest.
class WorkerPool {
 public:
  WorkerPool(std::size_t threads, std::size_t max_tasks);
  ~WorkerPool();

  /// Returns false, having dropped the task, if `max_tasks` are waiting or running. A task must not
  /// throw.
  [[nodiscard]] bool try_run(std::function<void()> task);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fleetpulse::service
