#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "models/goodput/timeline_reader.h"

namespace fleetpulse::goodput {

/// Reads one instant into a TimelineReader. The instant's events have no order of their own, so
/// they are given one: a last progress before its end, an end before the next start, a start before
/// its resume.
class InstantReader {
 public:
  InstantReader(TimelineReader& timeline, const Instant& instant, const Rules& rules,
                Reading& reading);
  void read();

 private:
  // The order of events.
  void add_end(const JobEvent& end);
  bool skip_as_alias();
  void read_pod_events();
  void follow_pods();
  void read_in_order();
  bool ends_the_open_attempt() const;
  bool comes_before_resume(const JobEvent& event) const;
  void read_submission_and_start(bool declared, bool until_now = false);
  void describe_with(JobEventType type);
  void read_trainer_events(bool before_resume);
  void read_trainer_event(const JobEvent& event);
  void read_between_attempts(const JobEvent& event);

  // Where attempts and waits begin and end.
  /// A requeue renews a job's submission, so a second start from the same one is the same attempt.
  bool is_end_of_boot() const;
  void close_if_end_was_lost();
  void start(Time declared_until);
  /// Takes in the `submitted` that a start or an end gives for the latest attempt.
  void note_submission(std::optional<Time> submitted);
  /// What the latest attempt hands on to the job's next.
  Descriptors inherited_descriptors() const;
  void begin_attempt();
  void read_end(const JobEvent& end);
  /// For an end that comes while no attempt is open.
  void end_wait(const JobEvent& end);
  JobEvent with_early_end(JobEvent end) const;
  void end_attempt(const JobEvent& end);
  void note_end(const JobEvent& end);
  void close_timeline();

  // Gaps too long to be real. Defined in wrong_clocks.cc.
  void forget_stale_events();
  /// When the open attempt reached its time limit, if that is more than the grace ago.
  std::optional<Time> passed_time_limit() const;
  bool has_only(std::initializer_list<JobEventType> types) const;
  /// Keeps this instant from stretching the open attempt across a silence that it cannot have
  /// lasted through, as one event from a wrong clock would.
  void break_at_impossible_silence();
  void move_start_to_now();
  /// Reads this instant's end as having come at `time`.
  void end_early(Time time);
  /// Splits the attempt at the silence. The job goes on, so the split is not an interruption.
  void continue_in_new_attempt();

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

}  // namespace fleetpulse::goodput
