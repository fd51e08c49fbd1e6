#pragma once

// Tells a feed that has stopped from jobs that have hung. Polls and meters go on through a hang,
// and jobs do not all hang in the same minute, so when they all fall silent the feed has stopped.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/time.h"

namespace fleetpulse {
struct Event;
struct FeedSigns;
}  // namespace fleetpulse

namespace fleetpulse::goodput {

/// What a cluster's sources said in one minute. Sets of jobs are one bit a job, by hash.
struct FeedMinute {
  Time time;
  bool has_poll = false;
  bool has_meter = false;
  bool has_other_sign = false;  ///< From a source that has no regular period.
  std::uint64_t jobs_reporting = 0;
  std::uint64_t jobs_ended = 0;

  /// Nothing for an event that a feed may well send long afterwards, such as a job's start.
  static std::optional<FeedMinute> of(const Event& event);

  /// The event from which `of` gives this minute again.
  FeedSigns to_signs() const;

  void merge(const FeedMinute& other);
  bool was_heard() const { return has_poll || has_meter || has_other_sign || jobs_reporting != 0; }

  bool operator==(const FeedMinute&) const = default;
};

/// The silence since a cluster was last heard from, if its sources are expected to report again.
struct Silence {
  Time from;
  Time overdue_at;  ///< After this it is an outage.

  bool operator==(const Silence&) const = default;
};

/// The outage that is going on at `now`, if any.
std::optional<TimeRange> open_outage(const std::optional<Silence>& silence, Time now);

/// How far before a silence to look for its sources' usual periods.
inline constexpr Duration kPeriodLookback = kDay;
/// A silence is overdue within this time, so later minutes cannot change whether it is an outage.
inline constexpr Duration kLongestWait = 2 * kDay;

struct FeedOutages {
  std::vector<TimeRange> closed;  ///< In order.
  std::optional<Silence> silence;
};

/// The outages that begin at `from` or later. `minutes` are in order, and are all that there are
/// from `kPeriodLookback` before that.
FeedOutages find_outages(std::span<const FeedMinute> minutes, Time from);

/// Those of the ordered `outages` that overlap `range`.
std::span<const TimeRange> outages_during(TimeRange range, std::span<const TimeRange> outages);

/// How much of `range` lies in the ordered `outages`.
Duration time_unknown(TimeRange range, std::span<const TimeRange> outages);

/// Calls `visit(piece, is_unknown)` on the pieces into which the ordered `outages` cut `range`.
template <class Visit>
void split_by_outages(TimeRange range, std::span<const TimeRange> outages, Visit visit) {
  for (const TimeRange& outage : outages_during(range, outages)) {
    if (range.from < outage.from) {
      visit(TimeRange{range.from, outage.from}, false);
      range.from = outage.from;
    }
    const Time to = outage.to < range.to ? outage.to : range.to;
    visit(TimeRange{range.from, to}, true);
    range.from = to;
  }
  if (!range.empty()) {
    visit(range, false);
  }
}

}  // namespace fleetpulse::goodput
