#include "daemon/service/body_queue.h"

#include <algorithm>
#include <iterator>

namespace fleetpulse::service {

BodyQueue::Reader::Reader(BodyQueue& queue)
    : coroutine([this, &queue](const auto& pause) { queue.read_bodies(submission, pause); }) {}

void BodyQueue::add(std::vector<Submission> submissions) {
  std::ranges::move(submissions, std::back_inserter(unbegun_));
}

bool BodyQueue::has_unread() const {
  const auto is_busy = [](const Reader& reader) { return reader.submission.has_value(); };
  return has_unbegun() || std::ranges::any_of(readers_, is_busy);
}

bool BodyQueue::take_turns() {
  for (Reader& reader : readers_) {
    if (reader.submission || has_unbegun()) {
      reader.coroutine.resume();
    }
  }
  while (has_unbegun() && readers_.size() < kMaxBodiesAtOnce) {
    readers_.emplace_back(*this).coroutine.resume();
  }
  return !finished_.empty();
}

void BodyQueue::acknowledge() {
  for (auto& [done, outcome] : std::exchange(finished_, {})) {
    done(std::move(outcome));
  }
}

void BodyQueue::refuse_all(const char* reason) {
  for (const auto& [done, outcome] : std::exchange(finished_, {})) {
    done({.failure = reason});
  }
  for (const Reader& reader : std::exchange(readers_, {})) {
    if (reader.submission) {
      reader.submission->done({.failure = reason});
    }
  }
  for (const Submission& submission : std::exchange(unbegun_, {})) {
    submission.done({.failure = reason});
  }
}

/// Ends only by an exception.
void BodyQueue::read_bodies(std::optional<Submission>& current, const Coroutine::Pause& pause) {
  for (ingest::Turns turns{.give_way = pause};; pause()) {
    while (has_unbegun()) {
      Submission& submission = current.emplace(std::move(unbegun_.front()));
      unbegun_.pop_front();
      Outcome outcome = read(submission, turns);
      finished_.emplace_back(std::move(submission.done), std::move(outcome));
      current.reset();
    }
  }
}

Outcome BodyQueue::read(const Submission& submission, ingest::Turns& turns) {
  for (const Rejection& rejection : submission.rejections) {
    ingester_.keep_rejection(
        {{.source = submission.source}, submission.options.arrival, rejection});
  }
  Outcome outcome;
  if (!submission.body.empty()) {
    const auto count = std::bind_front(&Outcome::count, &outcome);
    ingest::Receipt receipt =
        ingester_.ingest_journaled(submission.body, submission.options, turns, count);
    outcome.acknowledgement.accepted = receipt.accepted;
    outcome.acknowledgement.notices = std::move(receipt.notices);
  }
  return outcome;
}

}  // namespace fleetpulse::service
