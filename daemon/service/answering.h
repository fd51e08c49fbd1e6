#pragma once

#include <functional>

#include "base/http/message.h"
#include "daemon/service/worker_pool.h"

namespace fleetpulse::service {

using Answer = std::function<http::Response()>;

/// Works the answer out on one of the pool's threads. What it throws is answered as a Problem.
/// Throws one itself if the pool's queue is full.
void answer_on(WorkerPool& pool, Answer answer, const http::Responder& respond);

}  // namespace fleetpulse::service
