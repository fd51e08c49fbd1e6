#include "models/goodput/instant_reader.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "events/aliases.h"
#include "events/duplicates.h"

namespace fleetpulse::goodput {
namespace {

using enum JobEventType;

/// Slurm moves a job's start to the end of its nodes' boot, which takes no longer than this.
constexpr Duration kLongestBoot = 2 * kHour;

/// Ends the stay of each pod that an instant's events name, and begins one for those that now run.
void follow_stays(const PodGroup& group, std::span<const JobEvent> events,
                  std::vector<PodStay>& stays) {
  for (const JobEvent& event : events) {
    if (event.type != kPodStarted && event.type != kPodEnded) {
      continue;
    }
    const auto running = group.running.find(event.pod);
    const auto last = std::ranges::find(stays.rbegin(), stays.rend(), event.pod, &PodStay::name);
    if (last != stays.rend() && last->during.to == kDistantFuture) {
      last->during.to = event.time;
    }
    if (running != group.running.end()) {
      const PodGroup::Pod& pod = running->second;
      stays.push_back({event.pod, pod.node, pod.gpus, pod.indices, {event.time}});
    }
  }
}

}  // namespace

InstantReader::InstantReader(TimelineReader& timeline, const Instant& instant, const Rules& rules,
                             Reading& reading)
    : job_(timeline), instant_(instant), now_(instant.time), rules_(rules), reading_(reading) {
  for (const JobEvent& event : instant.events) {
    if (event.type == kEnded) {
      add_end(event);
    } else if (event.type == kResumed && resume_ == nullptr) {
      resume_ = &event;
    }
    has_start_ |= event.type == kStarted;
    has_submission_ |= event.type == kSubmitted;
    has_pod_events_ |= event.type == kPodStarted || event.type == kPodEnded;
  }
  if (job_.is_running() && job_.latest->attempt.has_marks()) {
    last_step_ = job_.latest->last_step;
  }
}

void InstantReader::read() {
  if (skip_as_alias()) {
    return;
  }
  forget_stale_events();
  if (has_pod_events_ || has_submission_) {
    job_.pods.follow_waiting(instant_.events, /*is_new_wait=*/!job_.submitted);
  }
  if (has_pod_events_) {
    read_pod_events();
  }
  read_in_order();
  if (has_pod_events_ && job_.is_running() && !job_.pods.running.empty()) {
    follow_pods();
  }
}

void InstantReader::add_end(const JobEvent& end) {
  if (end_) {
    merge(*end_, end);
  } else {
    end_ = end;
  }
}

bool InstantReader::skip_as_alias() {
  if (end_ && end_->reason.starts_with(kRecordedAsJob) && !job_.is_running()) {
    job_.is_alias = true;
    job_.submitted.reset();
    note_end(*end_);
  } else if (has_start_ || instant_.declares_start()) {
    job_.is_alias = false;
  }
  return job_.is_alias;
}

void InstantReader::read_pod_events() {
  PodGroup::Change change = job_.pods.read(instant_.events);
  has_start_ |= change.starts;
  if (change.end && job_.is_running()) {
    if (change.is_end_inferred && now_ - job_.latest->last_event > rules_.lost_end_gap) {
      change.end->time = job_.latest->last_event;
    }
    add_end(*change.end);
  } else if (job_.submitted && !job_.is_running() && job_.pods.running.empty()) {
    // Pods that go without having run were deleted while they waited.
    add_end({.type = kEnded, .state = EndState::kCancelled, .time = now_});
  }
}

void InstantReader::follow_pods() {
  AttemptReader& reader = *job_.latest;
  const bool is_first_pod_event = !reader.attempt.is_of_pods;
  reader.resize_to_pods(now_, job_.pods.gpus);
  if (is_first_pod_event) {
    for (const auto& [name, pod] : job_.pods.running) {
      reader.add_pod_node(pod.node);
      reader.attempt.pods.push_back({name, pod.node, pod.gpus, pod.indices, {now_}});
    }
  } else {
    follow_stays(job_.pods, instant_.events, reader.attempt.pods);
  }
  for (const JobEvent& event : instant_.events) {
    if (event.type == kPodStarted) {
      reader.add_pod_node(event.node);
    }
  }
  describe_with(kPodStarted);
  reader.last_event = now_;
  reading_.latest_changed = true;
}

void InstantReader::read_in_order() {
  if (job_.is_running()) {
    break_at_impossible_silence();
  }
  if (!job_.is_running() && job_.last_end && now_ - *job_.last_end > rules_.job_expiry) {
    close_timeline();
  }
  if (ends_the_open_attempt()) {
    // An end that is inferred from a later pod is dated back, so it precedes all of this instant.
    const bool is_backdated = end_->time < now_;
    if (!is_backdated) {
      read_trainer_events(/*before_resume=*/true);
    }
    read_end(*end_);
    read_submission_and_start(instant_.declares_start());
    if (is_backdated) {
      last_step_.reset();
      read_trainer_events(/*before_resume=*/true);
    }
    read_trainer_events(/*before_resume=*/false);
    return;
  }
  // Any end here closes an attempt that began by now, so a start declared by a later end waits.
  const bool declared_start_waits = end_ && instant_.declared_until > now_;
  read_submission_and_start(
      declared_start_waits ? end_->started == now_ : instant_.declares_start(),
      declared_start_waits);
  read_trainer_events(/*before_resume=*/true);
  read_trainer_events(/*before_resume=*/false);
  if (end_) {
    read_end(*end_);
  }
  if (declared_start_waits) {
    start(instant_.declared_until);
  }
}

bool InstantReader::ends_the_open_attempt() const {
  if (!end_ || !job_.is_running() || end_->started == now_) {
    return false;
  }
  // A first resume at the very end is that attempt's, unless another starts.
  return resume_ == nullptr || last_step_ || has_start_ || instant_.declares_start();
}

bool InstantReader::comes_before_resume(const JobEvent& event) const {
  if (resume_ == nullptr) {
    return true;
  }
  if (!last_step_ || event.type == kResumed) {
    return false;
  }
  const bool has_step = event.type == kProgress || event.type == kCheckpoint;
  return !has_step || event.step > *last_step_ || event.step < resume_->step;
}

void InstantReader::read_submission_and_start(bool declared, bool until_now) {
  if (has_start_ || declared) {
    close_if_end_was_lost();
  }
  if (has_submission_) {
    job_.submitted = job_.submitted.value_or(now_);
    describe_with(kSubmitted);
    if (job_.pods.waiting_gpus > 0 && !job_.is_running()) {
      job_.for_next_attempt.gpus = job_.pods.waiting_gpus;
    }
  }
  if (has_start_ || declared) {
    start(until_now ? now_ : instant_.declared_until);
    describe_with(kStarted);
  }
}

void InstantReader::describe_with(JobEventType type) {
  for (const JobEvent& event : instant_.events) {
    if (event.type != type || !event.descriptors) {
      continue;
    }
    if (job_.is_running()) {
      // A submission does not show that the attempt still runs: it may turn out to have ended
      // earlier.
      const Time time = type == kSubmitted ? job_.latest->last_event : now_;
      reading_.latest_changed |= job_.latest->describe(time, *event.descriptors);
    } else {
      overlay(job_.for_next_attempt, *event.descriptors);
    }
  }
}

void InstantReader::read_trainer_events(bool before_resume) {
  const auto read_if = [&](auto wanted) {
    for (const JobEvent& event : instant_.events) {
      if (wanted(event.type) && comes_before_resume(event) == before_resume) {
        read_trainer_event(event);
      }
    }
  };
  if (resume_ != nullptr) {
    read_if([](JobEventType type) { return type == kResumed; });
  }
  read_if([](JobEventType type) {
    return type == kProgress || type == kCheckpoint || type == kPaused || type == kDegraded;
  });
  read_if([](JobEventType type) { return type == kError; });
}

void InstantReader::read_trainer_event(const JobEvent& event) {
  Time time = now_;
  if (!job_.is_running()) {
    const bool is_skewed = job_.latest && event.type != kResumed &&
                           now_ - job_.latest->attempt.end_time() <= rules_.clock_skew;
    if (is_skewed) {
      time = job_.latest->attempt.end_time();
      reading_.latest_changed = true;
    } else if (event.type == kResumed || event.type == kProgress) {
      begin_attempt();
    } else {
      read_between_attempts(event);
      return;
    }
  }
  AttemptReader& reader = *job_.latest;
  reader.last_event = time;
  job_.has_checkpointed |= event.type == kCheckpoint;
  if (event.descriptors) {
    reading_.latest_changed |= reader.describe(time, *event.descriptors);
  }
  reading_.latest_changed |= reader.read_trainer_event(event, time, rules_);
}

void InstantReader::read_between_attempts(const JobEvent& event) {
  if (event.descriptors) {
    overlay(job_.for_next_attempt, *event.descriptors);
  }
  if (event.type == kCheckpoint && !job_.closed) {
    job_.has_checkpointed = true;
    job_.latest->saved_step = std::max(job_.latest->saved_step, event.step);
    reading_.latest_changed = true;
  }
}

bool InstantReader::is_end_of_boot() const {
  const Attempt& attempt = job_.latest->attempt;
  return instant_.submitted && instant_.submitted <= attempt.start && !attempt.has_marks() &&
         !job_.submitted && now_ - attempt.start <= kLongestBoot;
}

void InstantReader::close_if_end_was_lost() {
  if (job_.is_running() && job_.latest->declared_until < now_ && !is_end_of_boot() &&
      now_ - job_.latest->last_event > rules_.lost_end_gap) {
    end_attempt({.type = kEnded, .time = job_.latest->last_event});
    last_step_.reset();
    if (now_ - *job_.last_end > rules_.job_expiry) {
      close_timeline();
    }
  }
}

void InstantReader::start(Time declared_until) {
  if (!job_.is_running()) {
    begin_attempt();
  }
  job_.latest->last_event = now_;
  job_.latest->declared_until = std::max(job_.latest->declared_until, declared_until);
  if (instant_.submitted <= job_.latest->attempt.start) {
    note_submission(instant_.submitted);
  }
}

void InstantReader::note_submission(std::optional<Time> submitted) {
  Attempt& attempt = job_.latest->attempt;
  if (submitted > attempt.waiting_since) {
    if (attempt.start - *submitted > kLongestSilence) {
      attempt.is_misdated = true;
    } else {
      attempt.waiting_since = std::max(*submitted, job_.waited_until);
    }
    reading_.latest_changed = true;
  }
}

Descriptors InstantReader::inherited_descriptors() const {
  if (!job_.latest || job_.closed) {
    return {};
  }
  Descriptors inherits = job_.latest->attempt.descriptors;
  inherits.gpu_indices.clear();
  inherits.nodes = job_.latest->attempt.placements.back().nodes;
  return inherits;
}

void InstantReader::begin_attempt() {
  Descriptors inherits = inherited_descriptors();
  overlay(inherits, std::exchange(job_.for_next_attempt, {}));
  AttemptReader next = AttemptReader::begin(now_, std::move(inherits));
  if (job_.latest) {
    AttemptReader& latest = *job_.latest;
    latest.slicer.slice(kDistantFuture, rules_, reading_.slices, latest.attempt);
    const Attempt& previous = reading_.finished.emplace_back(job_.latest_attempt(rules_));
    job_.has_marks |= previous.has_marks();
    if (!job_.closed) {
      next.inherited_step = previous.has_marks() ? latest.last_step : latest.inherited_step;
      // A requeued job does a finished training again, unless the last step was saved.
      if (latest.saved_step >= latest.last_step) {
        next.reached_total = latest.reached_total;
      }
    }
  }
  if (job_.closed) {
    job_.has_marks = job_.has_checkpointed = false;
  }

  Attempt& attempt = job_.latest.emplace(std::move(next)).attempt;
  attempt.is_misdated = std::exchange(job_.next_is_misdated, false);
  attempt.waiting_since = std::max(std::exchange(job_.submitted, {}), job_.last_end);
  attempt.opens_timeline = std::exchange(job_.closed, false);
  attempt.follows_marks = job_.has_marks;
  ++job_.attempts;
  reading_.latest_changed = true;
}

void InstantReader::read_end(const JobEvent& end) {
  if (!job_.is_running()) {
    // Cancelled in the queue, or an attempt whose start was never seen.
    if (end.descriptors) {
      overlay(job_.for_next_attempt, *end.descriptors);
    }
    end_wait(end);
    note_end(end);
  } else if (job_.latest->declared_until > now_) {
    job_.latest->early_end = with_early_end(end);
    job_.latest->last_event = now_;
  } else {
    end_attempt(with_early_end(end));
  }
}

void InstantReader::end_wait(const JobEvent& end) {
  const std::optional<Time> submitted = std::max(std::exchange(job_.submitted, {}), end.submitted);
  const bool has_run = end.state == EndState::kCompleted || end.state == EndState::kOom ||
                       (end.descriptors && !end.descriptors->nodes.empty());
  const Time not_before = job_.latest ? job_.latest->attempt.end_time() : kDistantPast;
  // A submission from before the last attempt was that attempt's, as a second feed's end says.
  if (!submitted || has_run || now_ - *submitted > kLongestSilence ||
      (job_.latest && *submitted < job_.latest->attempt.start)) {
    return;
  }
  Wait wait{std::max({*submitted, not_before, job_.waited_until}), now_, end.state,
            inherited_descriptors()};
  overlay(wait.descriptors, job_.for_next_attempt);
  wait.descriptors.nodes.clear();
  if (wait.from < wait.to && wait.descriptors.gpus > 0) {
    reading_.waits.push_back(std::move(wait));
    ++job_.waits;
    job_.waited_until = now_;
  }
}

JobEvent InstantReader::with_early_end(JobEvent end) const {
  if (job_.latest->early_end) {
    JobEvent early = *job_.latest->early_end;
    const auto corrected = (early.revision > end.revision ? early : end).descriptors;
    const bool is_corrected = corrected && early.revision != end.revision;
    // These are two events, so a correction of one replaces only what it says of the job.
    end.revision = early.revision = std::max(end.revision, early.revision);
    merge(end, early);
    if (is_corrected) {
      Descriptors stated = *end.descriptors;
      overlay(stated, *corrected);
      end.descriptors = std::make_shared<const Descriptors>(std::move(stated));
    }
  }
  return end;
}

void InstantReader::end_attempt(const JobEvent& end) {
  job_.latest->end(end);
  note_submission(end.submitted);
  reading_.latest_changed = true;
  note_end(end);
}

void InstantReader::note_end(const JobEvent& end) {
  job_.last_end = end.time;
  job_.last_end_state = end.state;
  if (job_.submitted < job_.last_end) {
    job_.submitted.reset();
  }
  if (end.state == EndState::kCompleted) {
    close_timeline();
    job_.for_next_attempt = {};
  }
}

void InstantReader::close_timeline() {
  job_.closed = true;
  job_.last_end.reset();
}

}  // namespace fleetpulse::goodput
