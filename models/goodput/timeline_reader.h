#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "models/goodput/attempt_reader.h"
#include "models/goodput/instants.h"
#include "models/goodput/pod_group.h"
#include "models/goodput/wait.h"

namespace fleetpulse::goodput {

/// No attempt or wait lasts through a silence this long: some clock was wrong, or an end was lost.
/// It is under a year, so that a clock with the wrong year is caught.
inline constexpr Duration kLongestSilence = 360 * kDay;

/// What reading some instants yields.
struct Reading {
  std::vector<Slice> slices;      ///< In time order.
  std::vector<Attempt> finished;  ///< Attempts that a later one has followed, in order.
  bool latest_changed = false;    ///< The summary of the latest attempt is out of date.
  std::vector<Wait> waits;
};

/// Reads one job's timeline in time order, and finds its attempts. It is plain data: a copy taken
/// at any instant is where to go back to when an event arrives late.
struct TimelineReader {
  Time read_until = kDistantPast;
  std::size_t attempts = 0;
  std::optional<AttemptReader> latest;  ///< Open, or ended but still open to late events.

  // What carries from one attempt to the next.
  bool closed = true;  ///< The next attempt is a new job's first.
  bool has_marks = false;
  bool has_checkpointed = false;
  std::optional<Time> last_end;
  std::optional<EndState> last_end_state;
  std::optional<Time> submitted;  ///< The first submission since the last end.
  Descriptors for_next_attempt;
  PodGroup pods;
  std::size_t waits = 0;             ///< Those that ended without an attempt.
  Time waited_until = kDistantPast;  ///< The end of the last such wait.
  bool next_is_misdated = false;
  bool is_alias = false;  ///< Events up to the next start count under another id.

  /// Whether sorted `events` can be read next without changing a slice that was already yielded.
  bool can_continue_with(std::span<const JobEvent> events, const Rules& rules) const;

  /// For a reader that cannot go back: takes each end among `events` that declares a start before
  /// `read_until` to be the end of the open attempt.
  void expect_ends(std::span<const JobEvent> events);

  /// `instant` is after `read_until`.
  void read(const Instant& instant, const Rules& rules, Reading& reading);

  /// No slice that was yielded so far ends after this.
  Time sliced_until() const { return latest ? latest->slicer.sliced_until : kDistantPast; }

  /// Whether a span that reaches back to `time` would change a slice that was already yielded.
  bool has_sliced_past(Time time) const {
    return latest && sliced_until() > std::max(time, latest->attempt.start);
  }

  bool is_running() const { return latest && !latest->attempt.end; }

  /// Needs a `latest`, and that no span came after the last instant read.
  Attempt latest_attempt(const Rules& rules) const {
    return latest->summary(has_checkpointed, rules);
  }

  /// Roughly how many events' worth of memory a copy takes.
  std::size_t weight() const;

  bool operator==(const TimelineReader&) const = default;
};

}  // namespace fleetpulse::goodput
