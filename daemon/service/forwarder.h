#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include "connectors/kafka/producer.h"
#include "daemon/config/config.h"
#include "daemon/service/intake.h"
#include "daemon/service/publication.h"
#include "daemon/service/worker_pool.h"

namespace fleetpulse::service {

/// Makes bodies durable by publishing their events to Kafka, from where every replica reads them.
class Forwarder : public Intake {
 public:
  /// Rejections do not go to Kafka: those that the response lists are submitted to `local`. Throws
  /// ConfigError.
  Forwarder(const kafka::Settings& settings, const Latest& latest, Intake& local);

  void submit(Submission submission) override;
  std::optional<std::string> problem() const override { return producer_->problem(); }

 private:
  void forward(Submission submission);
  void conclude(Submission submission, Outcome outcome);

  const Latest& latest_;  // For the site, which a reload changes.
  Intake& local_;
  std::atomic<std::size_t> unacknowledged_ = 0;
  std::unique_ptr<kafka::Producer> producer_;
  WorkerPool decoding_{kMaxBodiesAtOnce, kMaxWaitingBodies, Precedence::kAfterLookups};
};

}  // namespace fleetpulse::service
