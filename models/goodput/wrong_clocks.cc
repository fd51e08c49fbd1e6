// The part of InstantReader that keeps one misdated event from stretching an attempt or a wait.

#include <algorithm>
#include <utility>

#include "models/goodput/instant_reader.h"
#include "models/goodput/listings.h"

namespace fleetpulse::goodput {

/// A silent attempt may outlast its time limit by this much.
constexpr Duration kTimeLimitGrace = kDay;

void InstantReader::forget_stale_events() {
  const Duration silence = now_ - job_.read_until;
  if (job_.submitted && silence > (has_submission_ ? rules_.job_expiry : kLongestSilence)) {
    job_.submitted.reset();
    job_.next_is_misdated |= silence > kLongestSilence;
  }
  // Earlier events that made no attempt or wait, and lie this far back, were misdated too.
  job_.next_is_misdated |= job_.attempts + job_.waits == 0 && job_.read_until != kDistantPast &&
                           silence > kLongestSilence;
}

std::optional<Time> InstantReader::passed_time_limit() const {
  const Attempt& attempt = job_.latest->attempt;
  std::optional<double> limit_s = attempt.descriptors.time_limit_s;
  for (const JobEvent& event : instant_.events) {
    if (event.descriptors) {
      limit_s = std::max(limit_s, event.descriptors->time_limit_s);
    }
  }
  return limit_s && to_seconds(now_ - attempt.start - kTimeLimitGrace) > *limit_s
             ? std::optional{attempt.start + from_seconds(*limit_s)}
             : std::nullopt;
}

bool InstantReader::has_only(std::initializer_list<JobEventType> types) const {
  return !instant_.declares_start() && std::ranges::all_of(instant_.events, [&](auto& event) {
    return std::ranges::find(types, event.type) != types.end();
  });
}

void InstantReader::break_at_impossible_silence() {
  const AttemptReader& reader = *job_.latest;
  const Duration silence = now_ - reader.last_event;
  if (silence <= kTimeLimitGrace || has_only({JobEventType::kSubmitted}) ||
      (end_ && end_->time < now_)) {
    return;
  }
  const std::optional<Time> time_limit = passed_time_limit();
  const bool starts = has_start_ || instant_.declares_start();
  const bool only_ends =
      end_ && has_only({JobEventType::kEnded, JobEventType::kPodEnded, JobEventType::kSubmitted});
  const bool has_only_started = reader.last_event == reader.attempt.start;
  // A scheduler that gives both ends of the attempt knows of suspensions and raised limits.
  const bool is_declared = reader.declared_until >= now_;
  // An end that is inferred from polls is trusted too. Pods have no limit, and may serve for
  // years.
  const bool is_inferred =
      !instant_.events.empty() && instant_.events.front().step == kInferredStep;

  if (silence > (is_inferred || has_only({JobEventType::kPodEnded}) ? 2 : 1) * kLongestSilence) {
    if (is_declared && end_ && !time_limit) {
      return;
    }
    if (has_only_started) {
      move_start_to_now();
    } else if (only_ends || (end_ && starts && end_->started != now_)) {
      end_early(reader.last_event);
    } else if (!starts) {
      continue_in_new_attempt();
    }
  } else if (time_limit && !starts && !is_declared && !is_inferred) {
    if (only_ends) {
      end_early(std::max(reader.last_event, *time_limit));
    } else if (has_only_started) {
      move_start_to_now();
    } else {
      continue_in_new_attempt();
    }
  }
}

void InstantReader::move_start_to_now() {
  AttemptReader& reader = *job_.latest;
  AttemptReader moved = AttemptReader::begin(now_, inherited_descriptors());
  moved.declared_until = reader.declared_until;
  moved.inherited_step = reader.inherited_step;
  moved.attempt.waiting_since = std::exchange(job_.submitted, {});
  moved.attempt.opens_timeline = reader.attempt.opens_timeline;
  moved.attempt.follows_marks = reader.attempt.follows_marks;
  moved.attempt.is_misdated = true;
  reader = std::move(moved);
  last_step_.reset();
  reading_.latest_changed = true;
}

void InstantReader::end_early(Time time) {
  JobEvent end = with_early_end(*std::exchange(end_, {}));
  end.time = time;
  job_.latest->attempt.is_misdated = true;
  end_attempt(end);
  last_step_.reset();
}

void InstantReader::continue_in_new_attempt() {
  const Time declared_until = job_.latest->declared_until;
  job_.latest->end({.type = JobEventType::kEnded,
                    .state = EndState::kCancelled,
                    .time = job_.latest->last_event,
                    .reason = "the job's clock jumped"});
  job_.last_end.reset();
  job_.next_is_misdated = true;
  start(declared_until);
  last_step_.reset();
}

}  // namespace fleetpulse::goodput
