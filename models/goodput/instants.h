#pragma once

#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "events/job_event.h"
#include "models/rules.h"

namespace fleetpulse::goodput {

/// The key by which a job's events are ordered, and by which duplicates are found.
inline auto identity(const JobEvent& event) {
  return std::tie(event.time, event.step, event.type, event.node, event.pod);
}

/// The earliest time whose slices the event can change, wherever in the timeline it falls.
Time reach_of(const JobEvent& event, const Rules& rules);

/// Everything that a job's timeline says about one millisecond.
struct Instant {
  Time time;
  std::span<const JobEvent> events;
  /// The latest end whose `started` is this instant, or kDistantPast.
  Time declared_until = kDistantPast;
  /// No span from a later instant reaches back past this.
  Time safe_until = kDistantFuture;
  /// The latest `submitted` of the events that start an attempt now.
  std::optional<Time> submitted;

  bool declares_start() const { return declared_until != kDistantPast; }
};

/// Groups events that are sorted by `identity` into instants, adding the starts that their ends
/// declare, unless those are not after `read_until` and so have been read.
std::vector<Instant> instants_of(std::span<const JobEvent> events, Time read_until,
                                 const Rules& rules);

}  // namespace fleetpulse::goodput
