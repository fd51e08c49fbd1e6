#include "daemon/service/worker_pool.h"

#include <utility>  // Boost 1.74's Asio uses it without including it.

#include <fmt/core.h>

#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "base/http/problem.h"
#include "base/log.h"

namespace fleetpulse::service {

struct WorkerPool::Impl {
  Impl(std::size_t threads, std::size_t most, Precedence rank)
      : max_tasks(most), precedence(rank), pool(threads) {}

  const std::size_t max_tasks;
  const Precedence precedence;
  std::atomic<std::size_t> tasks = 0;
  boost::asio::thread_pool pool;
};

WorkerPool::WorkerPool(std::size_t threads, std::size_t max_tasks, Precedence precedence)
    : impl_(std::make_unique<Impl>(threads, max_tasks, precedence)) {}

WorkerPool::~WorkerPool() = default;

bool WorkerPool::try_run(std::function<void()> task) {
  if (++impl_->tasks > impl_->max_tasks) {
    --impl_->tasks;
    return false;
  }
  boost::asio::post(impl_->pool, [&impl = *impl_, run = std::move(task)] {
    take_precedence(impl.precedence);
    run();
    --impl.tasks;
  });
  return true;
}

bool WorkerPool::is_idle() const {
  return impl_->tasks == 0;
}

void answer_on(WorkerPool& pool, Answer answer, const http::Responder& respond) {
  const bool is_queued = pool.try_run([answer = std::move(answer), respond] {
    try {
      respond(answer());
    } catch (const http::Problem& problem) {
      respond(problem.to_response());
    } catch (const std::exception& error) {
      log(LogLevel::kError, fmt::format("a request failed: {}", error.what()));
      respond(http::response_for(error));
    }
  });
  if (!is_queued) {
    throw http::Problem(http::kUnavailable,
                        "too many requests like this one are waiting; try again");
  }
}

void read_on(WorkerPool& pool, const http::Call& call, Answer answer,
             const http::Responder& respond) {
  auto if_wanted = [has_hung_up = call.has_hung_up, answer = std::move(answer)] {
    if (has_hung_up && has_hung_up()) {
      throw http::Problem(http::kUnavailable, "the client hung up before its turn");
    }
    return answer();
  };
  answer_on(pool, std::move(if_wanted), respond);
}

}  // namespace fleetpulse::service
