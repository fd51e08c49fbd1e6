#include "daemon/service/coroutine.h"

#include <utility>

namespace fleetpulse::service {

Coroutine::Coroutine(std::function<void(const Pause&)> function)
    : thread_(&Coroutine::run, this, std::move(function)) {}

Coroutine::~Coroutine() {
  {
    const Lock lock(mutex_);
    has_ended_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Coroutine::resume() {
  const Lock lock(mutex_);
  is_running_ = true;
  changed_.notify_all();
  changed_.wait(mutex_, [this]() REQUIRES(mutex_) { return !is_running_ || has_ended_; });
  if (failure_) {
    std::rethrow_exception(failure_);
  }
}

void Coroutine::run(const std::function<void(const Pause&)>& function) {
  std::exception_ptr failure;
  try {
    {
      const Lock lock(mutex_);
      wait_for_resume();
    }
    function([this] {
      const Lock lock(mutex_);
      is_running_ = false;
      changed_.notify_all();
      wait_for_resume();
    });
  } catch (...) {
    failure = std::current_exception();
  }
  const Lock lock(mutex_);
  failure_ = std::move(failure);
  has_ended_ = true;
  changed_.notify_all();
}

void Coroutine::wait_for_resume() {
  changed_.wait(mutex_, [this]() REQUIRES(mutex_) { return is_running_ || has_ended_; });
  if (has_ended_) {
    throw Cancelled();
  }
}

}  // namespace fleetpulse::service
