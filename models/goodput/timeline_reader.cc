#include "models/goodput/timeline_reader.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "events/aliases.h"
#include "events/duplicates.h"
#include "models/goodput/sightings.h"

namespace fleetpulse::goodput {
namespace {

using enum JobEventType;

/// Slurm moves a job's start to the end of its nodes' boot, which takes no longer than this.
constexpr Duration kLongestBoot = 2 * kHour;
/// A silent attempt may outlast its time limit by this much.
constexpr Duration kTimeLimitGrace = kDay;

/// Reads one instant. Its events have no order of their own, so they are given the one that makes
/// sense: a last progress before its end, an end before the next start, a start before its resume.
class InstantReader {
 public:
  InstantReader(TimelineReader& timeline, const Instant& instant, const Rules& rules,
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

  void read() {
    if (skip_as_alias()) {
      return;
    }
    forget_stale_events();
    if (has_pod_events_ || has_submission_) {
      job_.pods.follow_waiting(instant_.events, /*is_new_wait=*/!job_.submitted);
    }
    if (has_pod_events_) {
      add_news_of_pods();
    }
    read_in_order();
    if (has_pod_events_ && job_.is_running() && !job_.pods.running.empty()) {
      follow_pods();
    }
  }

 private:
  void add_end(const JobEvent& end) {
    if (end_) {
      merge(*end_, end);
    } else {
      end_ = end;
    }
  }

  bool skip_as_alias() {
    if (end_ && end_->reason.starts_with(kRecordedAsJob) && !job_.is_running()) {
      job_.is_alias = true;
      job_.submitted.reset();
      note_end(*end_);
    } else if (has_start_ || instant_.declares_start()) {
      job_.is_alias = false;
    }
    return job_.is_alias;
  }

  void add_news_of_pods() {
    PodGroup::News news = job_.pods.read(instant_.events);
    has_start_ |= news.starts;
    if (news.end && job_.is_running()) {
      if (news.was_not_seen && now_ - job_.latest->last_event > rules_.lost_end_gap) {
        news.end->time = job_.latest->last_event;
      }
      add_end(*news.end);
    } else if (job_.submitted && !job_.is_running() && job_.pods.running.empty()) {
      // Pods that go without having run were deleted while they waited.
      add_end({.type = kEnded, .state = EndState::kCancelled, .time = now_});
    }
  }

  void follow_pods() {
    AttemptReader& reader = *job_.latest;
    const bool is_first_news = !reader.attempt.is_of_pods;
    reader.resize_to_pods(now_, job_.pods.gpus);
    if (is_first_news) {
      for (const auto& [name, pod] : job_.pods.running) {
        reader.add_pod_node(pod.node);
      }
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

  void forget_stale_events() {
    const Duration silence = now_ - job_.read_until;
    if (job_.submitted && silence > (has_submission_ ? rules_.job_expiry : kLongestSilence)) {
      job_.submitted.reset();
      job_.next_is_misdated |= silence > kLongestSilence;
    }
    // Events that were of no attempt and no wait, so long before the rest, had the wrong time too.
    job_.next_is_misdated |= job_.attempts + job_.waits == 0 && job_.read_until != kDistantPast &&
                             silence > kLongestSilence;
  }

  /// When the open attempt reached its time limit, if that is more than the grace ago.
  std::optional<Time> passed_time_limit() const {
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

  bool has_only(std::initializer_list<JobEventType> types) const {
    return !instant_.declares_start() && std::ranges::all_of(instant_.events, [&](auto& event) {
      return std::ranges::find(types, event.type) != types.end();
    });
  }

  /// Keeps this instant from stretching the open attempt across a silence that it cannot have
  /// lasted through, as one event from a wrong clock would.
  void break_at_impossible_silence() {
    const AttemptReader& reader = *job_.latest;
    const Duration silence = now_ - reader.last_event;
    if (silence <= kTimeLimitGrace || has_only({kSubmitted}) || (end_ && end_->time < now_)) {
      return;
    }
    const std::optional<Time> time_limit = passed_time_limit();
    const bool starts = has_start_ || instant_.declares_start();
    const bool only_ends = end_ && has_only({kEnded, kPodEnded, kSubmitted});
    const bool has_only_started = reader.last_event == reader.attempt.start;
    // A scheduler that gives both ends of the attempt knows of suspensions and raised limits.
    const bool is_vouched_for = reader.declared_until >= now_;
    // So does an end that is inferred from polls. Pods have no limit, and may serve for years.
    const bool is_inferred =
        !instant_.events.empty() && instant_.events.front().step == kInferredStep;

    if (silence > (is_inferred || has_only({kPodEnded}) ? 2 : 1) * kLongestSilence) {
      if (is_vouched_for && end_ && !time_limit) {
        return;
      }
      if (has_only_started) {
        move_start_to_now();
      } else if (only_ends || (end_ && starts && end_->started != now_)) {
        end_early(reader.last_event);
      } else if (!starts) {
        continue_in_new_attempt();
      }
    } else if (time_limit && !starts && !is_vouched_for && !is_inferred) {
      if (only_ends) {
        end_early(std::max(reader.last_event, *time_limit));
      } else if (has_only_started) {
        move_start_to_now();
      } else {
        continue_in_new_attempt();
      }
    }
  }

  void move_start_to_now() {
    AttemptReader& reader = *job_.latest;
    AttemptReader moved = AttemptReader::begin(now_, inheritance());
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

  /// Reads this instant's end as having come at `time`.
  void end_early(Time time) {
    JobEvent end = with_early_end(*std::exchange(end_, {}));
    end.time = time;
    job_.latest->attempt.is_misdated = true;
    end_attempt(end);
    last_step_.reset();
  }

  /// The job goes on after the silence, so the first part's end is no interruption.
  void continue_in_new_attempt() {
    const Time declared_until = job_.latest->declared_until;
    job_.latest->end({.type = kEnded,
                      .state = EndState::kCancelled,
                      .time = job_.latest->last_event,
                      .reason = "the job's clock jumped"});
    job_.last_end.reset();
    job_.next_is_misdated = true;
    start(declared_until);
    last_step_.reset();
  }

  void read_in_order() {
    if (job_.is_running()) {
      break_at_impossible_silence();
    }
    if (!job_.is_running() && job_.last_end && now_ - *job_.last_end > rules_.job_expiry) {
      close_timeline();
    }
    if (ends_the_open_attempt()) {
      read_trainer_events(/*before_resume=*/true);
      read_end(*end_);
      read_submission_and_start(instant_.declares_start());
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

  bool ends_the_open_attempt() const {
    if (!end_ || !job_.is_running() || end_->started == now_) {
      return false;
    }
    // A first resume at the very end is that attempt's, unless another starts.
    return resume_ == nullptr || last_step_ || has_start_ || instant_.declares_start();
  }

  bool comes_before_resume(const JobEvent& event) const {
    if (resume_ == nullptr) {
      return true;
    }
    if (!last_step_ || event.type == kResumed) {
      return false;
    }
    const bool has_step = event.type == kProgress || event.type == kCheckpoint;
    return !has_step || event.step > *last_step_ || event.step < resume_->step;
  }

  void read_submission_and_start(bool declared, bool until_now = false) {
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

  void describe_with(JobEventType type) {
    for (const JobEvent& event : instant_.events) {
      if (event.type != type || !event.descriptors) {
        continue;
      }
      if (job_.is_running()) {
        // A submission does not show that the attempt lives, so it may yet end before now.
        const Time time = type == kSubmitted ? job_.latest->last_event : now_;
        reading_.latest_changed |= job_.latest->describe(time, *event.descriptors);
      } else {
        overlay(job_.for_next_attempt, *event.descriptors);
      }
    }
  }

  /// A requeue renews a job's submission, so a second start from the same one is the same attempt.
  bool is_end_of_boot() const {
    const Attempt& attempt = job_.latest->attempt;
    return instant_.submitted && instant_.submitted <= attempt.start && !attempt.has_marks() &&
           !job_.submitted && now_ - attempt.start <= kLongestBoot;
  }

  void close_if_end_was_lost() {
    if (job_.is_running() && job_.latest->declared_until < now_ && !is_end_of_boot() &&
        now_ - job_.latest->last_event > rules_.lost_end_gap) {
      end_attempt({.type = kEnded, .time = job_.latest->last_event});
      last_step_.reset();
      if (now_ - *job_.last_end > rules_.job_expiry) {
        close_timeline();
      }
    }
  }

  void start(Time declared_until) {
    if (!job_.is_running()) {
      begin_attempt();
    }
    job_.latest->last_event = now_;
    job_.latest->declared_until = std::max(job_.latest->declared_until, declared_until);
    if (instant_.submitted <= job_.latest->attempt.start) {
      note_submission(instant_.submitted);
    }
  }

  /// Takes in the `submitted` that a start or an end gives for the latest attempt.
  void note_submission(std::optional<Time> submitted) {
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

  /// What the latest attempt hands on to the job's next.
  Descriptors inheritance() const {
    if (!job_.latest || job_.closed) {
      return {};
    }
    Descriptors inherits = job_.latest->attempt.descriptors;
    inherits.nodes = job_.latest->attempt.placements.back().nodes;
    return inherits;
  }

  void begin_attempt() {
    Descriptors inherits = inheritance();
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

  void read_trainer_events(bool before_resume) {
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

  void read_trainer_event(const JobEvent& event) {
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

  void read_between_attempts(const JobEvent& event) {
    if (event.descriptors) {
      overlay(job_.for_next_attempt, *event.descriptors);
    }
    if (event.type == kCheckpoint && !job_.closed) {
      job_.has_checkpointed = true;
      job_.latest->saved_step = std::max(job_.latest->saved_step, event.step);
      reading_.latest_changed = true;
    }
  }

  void read_end(const JobEvent& end) {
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

  /// For an end that comes while no attempt is open.
  void end_wait(const JobEvent& end) {
    const std::optional<Time> submitted =
        std::max(std::exchange(job_.submitted, {}), end.submitted);
    const bool has_run = end.state == EndState::kCompleted || end.state == EndState::kOom ||
                         (end.descriptors && !end.descriptors->nodes.empty());
    const Time not_before = job_.latest ? job_.latest->attempt.end_time() : kDistantPast;
    // A submission from before the last attempt was that attempt's, as a second feed's end says.
    if (!submitted || has_run || now_ - *submitted > kLongestSilence ||
        (job_.latest && *submitted < job_.latest->attempt.start)) {
      return;
    }
    Wait wait{std::max({*submitted, not_before, job_.waited_until}), now_, end.state,
              inheritance()};
    overlay(wait.descriptors, job_.for_next_attempt);
    wait.descriptors.nodes.clear();
    if (wait.from < wait.to && wait.descriptors.gpus > 0) {
      reading_.waits.push_back(std::move(wait));
      ++job_.waits;
      job_.waited_until = now_;
    }
  }

  JobEvent with_early_end(JobEvent end) const {
    if (job_.latest->early_end) {
      merge(end, *job_.latest->early_end);
    }
    return end;
  }

  void end_attempt(const JobEvent& end) {
    job_.latest->end(end);
    note_submission(end.submitted);
    reading_.latest_changed = true;
    note_end(end);
  }

  void note_end(const JobEvent& end) {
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

  void close_timeline() {
    job_.closed = true;
    job_.last_end.reset();
  }

  TimelineReader& job_;
  const Instant& instant_;
  const Time now_;
  const Rules& rules_;
  Reading& reading_;

  std::optional<JobEvent> end_;
  const JobEvent* resume_ = nullptr;
  bool has_start_ = false;
  bool has_submission_ = false;
  bool has_pod_events_ = false;
  std::optional<std::int64_t> last_step_;  // Of the open attempt's last mark before this instant.
};

}  // namespace

bool TimelineReader::can_continue_with(std::span<const JobEvent> events, const Rules& rules) const {
  bool may_be_skewed = !is_running();
  for (const JobEvent& event : events) {
    may_be_skewed |= event.type == kEnded || !event.pod.empty();
    const Time reach = may_be_skewed ? reach_of(event, rules) : event.time - event.duration;
    if (event.started.value_or(event.time) <= read_until || has_sliced_past(reach)) {
      return false;
    }
  }
  return true;
}

void TimelineReader::expect_ends(std::span<const JobEvent> events) {
  for (const JobEvent& event : events) {
    if (is_running() && event.started && event.started <= read_until) {
      latest->declared_until = std::max(latest->declared_until, event.time);
    }
  }
}

void TimelineReader::read(const Instant& instant, const Rules& rules, Reading& reading) {
  InstantReader{*this, instant, rules, reading}.read();
  read_until = instant.time;
  if (latest) {
    reading.latest_changed |=
        latest->slicer.slice(instant.safe_until, rules, reading.slices, latest->attempt);
  }
}

std::size_t TimelineReader::weight() const {
  if (!latest) {
    return 0;
  }
  const Attempt& attempt = latest->attempt;
  std::size_t weight = attempt.sizes.size() + attempt.stretches.size() + attempt.stops.size() +
                       latest->slicer.waiting.size() + latest->slicer.spans.size() +
                       pods.running.size() + pods.waiting.size();
  for (const Placement& placement : attempt.placements) {
    weight += placement.nodes.size() / 4;
  }
  return weight;
}

}  // namespace fleetpulse::goodput
