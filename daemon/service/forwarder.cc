#include "daemon/service/forwarder.h"

#include <utility>
#include <vector>

#include "daemon/ingest/screening_sink.h"
#include "daemon/service/kafka_clients.h"

namespace fleetpulse::service {

Forwarder::Forwarder(const kafka::Settings& settings, const Latest& latest, Intake& local)
    : latest_(latest), local_(local), producer_(make_producer(settings)) {}

void Forwarder::submit(Submission submission) {
  const auto done = submission.done;
  if (latest_.get()->store_trouble == StoreTrouble::kGone) {
    done({.failure = kStoreIsGone});
    return;
  }
  const bool is_queued = unacknowledged_ < kMaxWaitingBodies &&
                         decoding_.try_run([this, done, queued = std::move(submission)]() mutable {
                           try {
                             forward(std::move(queued));
                           } catch (const std::exception& error) {
                             done({.failure = error.what()});
                           }
                         });
  if (!is_queued) {
    done({.failure = kTooManyBodies});
  }
}

void Forwarder::forward(Submission submission) {
  std::vector<kafka::Message> messages;
  Outcome outcome;
  for (const Rejection& rejection : submission.rejections) {
    outcome.count(rejection);
  }
  const std::shared_ptr<const Site> site = latest_.get()->snapshot->site;
  const auto keep = [&](const Event& event, std::int64_t line) {
    kafka::Message message = to_message(event);
    if (const std::optional rejection = refuse_if_too_large(message, line, *producer_)) {
      outcome.count(*rejection);
    } else {
      messages.push_back(std::move(message));
    }
  };
  ingest::ScreeningSink sink(*site, keep,
                             [&](const Rejection& rejection) { outcome.count(rejection); });
  thread_local formats::Decoder decoder;
  decoder.decode(std::exchange(submission.body, {}), submission.options, sink);
  outcome.acknowledgement.accepted = std::ssize(messages);
  outcome.acknowledgement.notices = sink.notices();

  auto on_delivery = [this, sent = std::move(submission),
                      result = std::move(outcome)](std::optional<std::string> failure) mutable {
    --unacknowledged_;
    result.failure = std::move(failure);
    conclude(std::move(sent), std::move(result));
  };
  ++unacknowledged_;
  producer_->send_batch(std::move(messages), std::move(on_delivery));
}

void Forwarder::conclude(Submission submission, Outcome outcome) {
  if (outcome.failure || outcome.acknowledgement.errors.empty()) {
    submission.done(std::move(outcome));
    return;
  }
  submission.rejections = outcome.acknowledgement.errors;
  submission.done = [done = std::move(submission.done), outcome](const Outcome& kept) {
    done(kept.failure ? kept : outcome);
  };
  local_.submit(std::move(submission));
}

}  // namespace fleetpulse::service
