#include "daemon/service/answering.h"

#include <fmt/core.h>

#include <utility>

#include "base/http/problem.h"
#include "daemon/service/log.h"

namespace fleetpulse::service {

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

}  // namespace fleetpulse::service
