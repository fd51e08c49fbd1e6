#include "daemon/collect/destinations.h"

#include <fmt/core.h>

#include <future>
#include <memory>
#include <stdexcept>
#include <utility>

#include "base/log.h"
#include "daemon/service/kafka_clients.h"
#include "daemon/service/process.h"
#include "state/fold/pipeline.h"

namespace fleetpulse::collect {
namespace {

using service::Outcome;
using Done = std::function<void(Outcome)>;

/// Calls `begin`, and waits until the function that it is given has been called.
Outcome await_outcome(const std::stop_token& stop, const std::function<void(Done)>& begin) {
  const auto promise = std::make_shared<std::promise<Outcome>>();
  std::future<Outcome> future = promise->get_future();
  begin([promise](Outcome outcome) { promise->set_value(std::move(outcome)); });
  while (future.wait_for(Duration{100}) != std::future_status::ready) {
    if (stop.stop_requested()) {
      throw std::runtime_error("it was stopped");
    }
  }
  Outcome outcome = future.get();
  if (outcome.failure) {
    throw std::runtime_error(*outcome.failure);
  }
  return outcome;
}

}  // namespace

Destination into_daemon(const Config& config, service::Intake& intake, service::Intake& local) {
  return [&intake, &local, as_json = source_options(config, {{"format", "json"}})](
             const Batch& batch, const std::stop_token& stop) {
    formats::DecodeOptions options = as_json;
    options.arrival = service::wall_clock();
    if (!batch.rejections.empty()) {
      await_outcome(stop, [&](Done done) {
        local.submit({"", options, std::move(done), batch.rejections, batch.collector});
      });
    }
    if (batch.events.empty()) {
      return std::int64_t{0};
    }
    const Outcome outcome = await_outcome(stop, [&](Done done) {
      intake.submit({batch.body(), options, std::move(done), {}, batch.collector});
    });
    return outcome.acknowledgement.rejected;
  };
}

Destination into_kafka(kafka::Producer& producer, const Site& site) {
  return [&producer, &site](const Batch& batch, const std::stop_token& stop) {
    std::vector<kafka::Message> messages;
    std::vector<Rejection> refused;
    for (Event event : batch.events) {
      std::optional<Rejection> rejection = state::screen(event, site);
      kafka::Message message = service::to_message(event);
      if (!rejection) {
        rejection = service::refuse_if_too_large(message, 0, producer);
      }
      if (rejection) {
        refused.push_back(*std::move(rejection));
      } else {
        messages.push_back(std::move(message));
      }
    }
    await_outcome(stop, [&](const Done& done) {
      producer.send_batch(std::move(messages), [done](std::optional<std::string> failure) {
        done({.failure = std::move(failure)});
      });
    });
    log_rejections(batch.collector, batch.rejections);
    log_rejections(batch.collector, refused);
    return std::int64_t{std::ssize(refused)};
  };
}

void log_rejections(const std::string& collector, const std::vector<Rejection>& rejections) {
  if (!rejections.empty()) {
    log(LogLevel::kWarning, fmt::format("collector {}: {} rejected, of which the first: {}",
                                        collector, rejections.size(), rejections.front().cause));
  }
}

}  // namespace fleetpulse::collect
