#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "base/http/message.h"
#include "daemon/http/router.h"
#include "daemon/service/precedence.h"

namespace fleetpulse::service {

/// Threads behind a bounded queue. Destruction waits for the tasks that have begun, and drops the
/// rest.
class WorkerPool {
 public:
  WorkerPool(std::size_t threads, std::size_t max_tasks,
             Precedence precedence = Precedence::kUsual);
  ~WorkerPool();

  /// Returns false, having dropped the task, if `max_tasks` are waiting or running. A task must not
  /// throw.
  [[nodiscard]] bool try_run(std::function<void()> task);

  /// Whether no task is waiting or running.
  bool is_idle() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

using Answer = std::function<http::Response()>;

/// Runs `answer` on the pool and responds with its result, or with a Problem if it throws. Throws a
/// 503 Problem if the pool's queue is full.
void answer_on(WorkerPool& pool, Answer answer, const http::Responder& respond);

/// Like `answer_on`, for an answer that changes nothing. It is not begun if the client has hung up.
void read_on(WorkerPool& pool, const http::Call& call, Answer answer,
             const http::Responder& respond);

}  // namespace fleetpulse::service
