#include "state/tables/backfill.h"

#include <algorithm>
#include <span>
#include <utility>

#include "events/sort_and_merge.h"
#include "state/tables/chunks.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

using enum JobEventType;

/// Reads the events of one gap between sealed spans as a job of their own.
void read_gap(std::span<const JobEvent> events, Time gap_from, const Rules& rules,
              goodput::Reading& reading) {
  goodput::TimelineReader reader{.waited_until = gap_from};
  for (const goodput::Instant& instant : goodput::instants_of(events, reader.read_until, rules)) {
    reader.read(instant, rules, reading);
  }
  // A sealed attempt follows the gap, so an attempt that is still open has lost its end event.
  if (reader.is_running()) {
    reader.latest->end({.type = kEnded, .time = reader.latest->last_event});
  }
  if (reader.latest) {
    reading.finished.push_back(reader.latest_attempt(rules));
  }
}

}  // namespace

std::vector<TimeRange> sealed_spans(const View& view, JobKey key) {
  const goodput::TimelineReader seal = kJobSeals.get(view, key.cluster, key.job).value();
  std::vector<TimeRange> spans{{.from = seal.submitted.value_or(seal.read_until)}};
  if (seal.latest) {
    spans.push_back({.from = start_of_wait(seal.latest->attempt)});
  }
  kSealedStretches.scan(view, kSealedStretches.under(key.cluster, key.job),
                        [&](Name, ChunkId, const SealedStretch& stretch) {
                          for (const goodput::Attempt& attempt : stretch.finished) {
                            spans.push_back({start_of_wait(attempt), attempt.end_time()});
                          }
                          for (const goodput::Wait& wait : stretch.waits) {
                            spans.push_back({wait.from, wait.to});
                          }
                          for (const Time time : stretch.other_event_times) {
                            spans.push_back({time, time});
                          }
                        });

  std::ranges::sort(spans, {}, &TimeRange::from);
  std::vector<TimeRange> joined;
  for (const TimeRange span : spans) {
    if (!joined.empty() && span.from <= joined.back().to) {
      joined.back().to = std::max(joined.back().to, span.to);
    } else {
      joined.push_back(span);
    }
  }
  return joined;
}

bool fits_between(const std::vector<TimeRange>& spans, const JobEvent& event, const Rules& rules) {
  // A trainer's event within the clock skew of a sealed attempt belongs to that attempt.
  const bool is_scheduler_event = event.type == kSubmitted || event.type == kStarted ||
                                  event.type == kEnded || !event.pod.empty();
  const Duration skew = is_scheduler_event ? Duration::zero() : rules.clock_skew;
  const auto next = std::ranges::lower_bound(spans, event.started.value_or(event.time) - skew, {},
                                             &TimeRange::to);
  return event.time + skew < next->from;
}

bool add_backfilled_events(std::vector<JobEvent> events, Store& store, JobKey key,
                           const Rules& rules) {
  const std::vector<TimeRange> spans = sealed_spans(store.view(), key);
  std::erase_if(events, [&](const JobEvent& event) { return !fits_between(spans, event, rules); });
  const std::vector known = kBackfilledEvents.get_or_default(store.view(), key.cluster, key.job);
  events.insert(events.end(), known.begin(), known.end());
  sort_and_merge(events, [](const JobEvent& event) { return goodput::identity(event); });
  if (events == known) {
    return false;
  }
  EncodedEvents encoded;
  for (const JobEvent& event : events) {
    encoded.append(event);
  }
  store.put(kBackfilledEvents.key(key.cluster, key.job), encoded.bytes());
  return true;
}

SealedStretch read_backfill(Store& store, JobKey key, const Rules& rules) {
  const std::optional events = kBackfilledEvents.get(store.view(), key.cluster, key.job);
  if (!events) {
    return {};
  }
  goodput::Reading reading;
  auto first = events->begin();
  Time gap_from = kDistantPast;
  for (const TimeRange span : sealed_spans(store.view(), key)) {
    const auto last =
        std::ranges::lower_bound(first, events->end(), span.from, {}, &JobEvent::time);
    read_gap({first, last}, gap_from, rules, reading);
    first = last;
    gap_from = span.to;
  }
  SealedStretch backfill{.finished = std::move(reading.finished),
                         .slices = std::move(reading.slices),
                         .waits = std::move(reading.waits)};
  kBackfills.put(store, key.cluster, key.job, backfill);
  return backfill;
}

}  // namespace fleetpulse::state
