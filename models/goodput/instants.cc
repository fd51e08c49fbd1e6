#include "models/goodput/instants.h"

#include <algorithm>
#include <ranges>

namespace fleetpulse::goodput {
namespace {

/// Folds instants that hold no events into any others of the same time.
void merge_declared_starts(std::vector<Instant>& instants) {
  std::ranges::stable_sort(instants, {}, &Instant::time);
  auto kept = instants.begin();
  for (const Instant& next : instants | std::views::drop(1)) {
    if (next.time == kept->time) {
      kept->declared_until = std::max(kept->declared_until, next.declared_until);
      kept->submitted = std::max(kept->submitted, next.submitted);
    } else {
      *++kept = next;
    }
  }
  instants.erase(kept + 1, instants.end());
}

}  // namespace

Time reach_of(const JobEvent& event, const Rules& rules) {
  // A span just after an end is moved back to it.
  return event.duration > Duration::zero() ? event.time - event.duration - rules.clock_skew
                                           : event.time;
}

std::vector<Instant> instants_of(std::span<const JobEvent> events, Time read_until,
                                 const Rules& rules) {
  std::vector<Instant> instants;
  instants.reserve(events.size());
  for (auto first = events.begin(); first != events.end();) {
    const auto last = std::find_if(first, events.end(),
                                   [&](const JobEvent& next) { return next.time != first->time; });
    instants.push_back({first->time, {first, last}});
    first = last;
  }

  const std::size_t instants_with_events = instants.size();
  for (const JobEvent& event : events) {
    if (event.started > read_until) {
      instants.push_back(
          {.time = *event.started, .declared_until = event.time, .submitted = event.submitted});
    }
  }
  if (instants.size() > instants_with_events) {
    merge_declared_starts(instants);
  }

  Time safe_until = kDistantFuture;
  for (Instant& instant : instants | std::views::reverse) {
    instant.safe_until = safe_until;
    for (const JobEvent& event : instant.events) {
      if (event.duration > Duration::zero()) {
        safe_until = std::min(safe_until, reach_of(event, rules));
      } else if (event.type == JobEventType::kStarted) {
        instant.submitted = std::max(instant.submitted, event.submitted);
      }
    }
  }
  return instants;
}

}  // namespace fleetpulse::goodput
