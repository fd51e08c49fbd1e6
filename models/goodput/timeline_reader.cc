#include "models/goodput/timeline_reader.h"

#include <algorithm>

#include "models/goodput/instant_reader.h"

namespace fleetpulse::goodput {

bool TimelineReader::can_continue_with(std::span<const JobEvent> events, const Rules& rules) const {
  bool may_be_skewed = !is_running();
  for (const JobEvent& event : events) {
    may_be_skewed |= event.type == JobEventType::kEnded || !event.pod.empty();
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
