#include "daemon/service/worker_pool.h"

#include <utility>  // Boost 1.74's Asio uses it without including it.

#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace fleetpulse::service {

struct WorkerPool::Impl {
  Impl(std::size_t threads, std::size_t most) : max_tasks(most), pool(threads) {}

  const std::size_t max_tasks;
  std::atomic<std::size_t> tasks = 0;
  boost::asio::thread_pool pool;
};

WorkerPool::WorkerPool(std::size_t threads, std::size_t max_tasks)
    : impl_(std::make_unique<Impl>(threads, max_tasks)) {}

WorkerPool::~WorkerPool() = default;

bool WorkerPool::try_run(std::function<void()> task) {
  if (++impl_->tasks > impl_->max_tasks) {
    --impl_->tasks;
    return false;
  }
  boost::asio::post(impl_->pool, [&tasks = impl_->tasks, run = std::move(task)] {
    run();
    --tasks;
  });
  return true;
}

}  // namespace fleetpulse::service
