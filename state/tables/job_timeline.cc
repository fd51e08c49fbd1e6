#include "state/tables/job_timeline.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "events/sort_and_merge.h"
#include "models/goodput/thinning.h"
#include "state/tables/backfill.h"
#include "state/tables/schema.h"
#include "state/tables/waits.h"

namespace fleetpulse::state {
namespace {

using goodput::identity;
using goodput::Slice;

constexpr std::size_t kEventsPerChunk = 64;
constexpr std::size_t kFewestEventsWorthSealing = 16;
constexpr auto kIdentity = [](const JobEvent& event) { return identity(event); };

const JobEvent* find_same(const std::vector<JobEvent>& sorted, const JobEvent& event) {
  const auto same = std::ranges::lower_bound(sorted, identity(event), {}, kIdentity);
  return same != sorted.end() && identity(*same) == identity(event) ? &*same : nullptr;
}

bool adds_nothing(const JobEvent& event, const std::vector<JobEvent>& stored) {
  const JobEvent* const same = find_same(stored, event);
  if (same == nullptr) {
    return false;
  }
  JobEvent merged = *same;
  merge(merged, event);
  return merged == *same;
}

/// The chunk that holds, or would hold, an event at `time`.
Time chunk_holding(Time time, const View& view, JobKey key) {
  Time after = kDistantPast;
  kJobEvents.scan_keys(view,
                       kJobEvents.starting_at(ChunkId{time - Duration{1}}, key.cluster, key.job),
                       [&](Name, ChunkId chunk) {
                         after = chunk.value;
                         return false;
                       });
  return after;
}

/// Moves a chunk's row out of the store, onto the end of `into`.
template <class Item>
void take_chunk(const Table<std::vector<Item>, Name, ChunkId>& table, Time chunk, Store& store,
                JobKey key, std::vector<Item>& into) {
  if (std::optional items = table.get(store.view(), key.cluster, key.job, {chunk})) {
    std::ranges::move(*items, std::back_inserter(into));
    table.erase(store, key.cluster, key.job, {chunk});
  }
}

template <class Item>
void move_to_end(std::vector<Item>& items, std::vector<Item>& into) {
  std::ranges::move(items, std::back_inserter(into));
}

/// Merges `items` into `into`. Both must be sorted by `time`.
template <class Item>
void merge_into(std::vector<Item>& into, std::vector<Item>& items, Time Item::* time) {
  const auto known = std::ssize(into);
  move_to_end(items, into);
  std::ranges::inplace_merge(into, into.begin() + known, {}, time);
}

std::vector<Time> times_outside_attempts(const std::vector<JobEvent>& events,
                                         const goodput::Accounts& accounts) {
  std::vector<Time> times;
  for (const JobEvent& event : events) {
    const goodput::Attempt* const nearest =
        accounts.empty() ? nullptr : &accounts[goodput::account_at(accounts, event.time)]->attempt;
    if (nearest == nullptr || event.time < nearest->start || event.time > nearest->end_time()) {
      times.push_back(event.time);
    }
  }
  return times;
}

}  // namespace

JobTimeline::JobTimeline(const View& view, JobKey key) {
  if (std::optional seal = kJobSeals.get(view, key.cluster, key.job)) {
    reader_ = *std::move(seal);
    sealed_until_ = reader_.read_until;
    must_yield_sealed_ = true;
    open_chunk();
  }
}

JobTimeline::JobTimeline(const View& view, JobKey key, const Rules& rules)
    : JobTimeline(view, key) {
  if (std::exchange(must_yield_sealed_, false)) {
    const auto backfill = kBackfills.get_or_default(view, key.cluster, key.job);
    backfilled_attempts_ = backfill.finished.size();
    backfilled_waits_ = backfill.waits.size();
  }
  kJobEvents.scan(
      view, kJobEvents.under(key.cluster, key.job),
      [&](Name, ChunkId last, const std::vector<JobEvent>& events) {
        if (last.value == sealed_until_) {
          reader_.expect_ends(events);
        } else {
          reader_ = reader_before(last.value, view, key);
        }
        open_chunk();
        goodput::Reading known;
        for (const auto& instant : goodput::instants_of(events, reader_.read_until, rules)) {
          read(instant, rules, known);
        }
        return false;
      });
}

goodput::TimelineReader JobTimeline::reader_before(Time chunk, const View& view, JobKey key) const {
  if (chunk == kDistantPast) {
    return {};
  }
  std::optional reader = chunk == sealed_until_
                             ? kJobSeals.get(view, key.cluster, key.job)
                             : kJobReaders.get(view, key.cluster, key.job, {chunk});
  if (!reader) {
    throw StoreError("the store lacks part of a job's history; run `fleetpulse rebuild`");
  }
  return *std::move(reader);
}

JobTimeline::Change JobTimeline::add(std::vector<JobEvent> events, std::vector<JobEvent> retracted,
                                     Store& store, JobKey key, const Rules& rules) {
  sort_and_merge(events, kIdentity);
  const auto unsealed = std::ranges::upper_bound(events, sealed_until_, {}, &JobEvent::time);
  const bool is_backfilled = unsealed != events.begin() &&
                             add_backfilled_events({events.begin(), unsealed}, store, key, rules);
  events.erase(events.begin(), unsealed);
  drop_known(events, store.view(), key);
  sort_and_merge(retracted, kIdentity);

  Change change;
  const std::size_t waits_before = must_yield_sealed_ ? 0 : waits();
  if (is_backfilled && !std::exchange(must_yield_sealed_, true)) {
    // Backfilling shifts the position of every later attempt, so the whole job is booked again.
    rewind(sealed_until_, events, change.withdrawn, store, key, rules);
    walk_slices_back(store.view(), key, [&](const Slice& slice) {
      change.withdrawn.push_back(slice);
      return true;
    });
  } else if (!retracted.empty() || !reader_.can_continue_with(events, rules)) {
    rewind(retracted.empty() ? kDistantFuture : retracted.front().time, events, change.withdrawn,
           store, key, rules);
    change.reading.latest_changed = true;
  }
  if (!retracted.empty()) {
    std::erase_if(events,
                  [&](const JobEvent& event) { return find_same(retracted, event) != nullptr; });
  }
  change.first_attempt = finished_attempts(reader_);
  change.kept_until = reader_.sliced_until();
  const std::size_t first_wait = must_yield_sealed_ ? 0 : waits();
  if (!events.empty()) {
    read_all(events, change, store, key, rules);
  }
  if (std::exchange(must_yield_sealed_, false)) {
    prepend_sealed(change, store, key, rules);
  }
  if (first_wait < waits_before) {
    change.withdrawn_waits = load_waits(store.view(), key, first_wait);
  }
  replace_waits(store, key, first_wait, change.withdrawn_waits, change.reading.waits);
  return change;
}

/// Inserts the job's sealed and backfilled attempts, slices and waits at the front of the reading.
void JobTimeline::prepend_sealed(Change& change, Store& store, JobKey key, const Rules& rules) {
  goodput::Reading& reading = change.reading;
  std::vector<SealedStretch> stretches{{.finished = std::move(reading.finished),
                                        .slices = std::move(reading.slices),
                                        .waits = std::move(reading.waits)}};
  kSealedStretches.scan(
      store.view(), kSealedStretches.under(key.cluster, key.job),
      [&](Name, ChunkId, SealedStretch&& stretch) { stretches.push_back(std::move(stretch)); });
  SealedStretch backfill = read_backfill(store, key, rules);
  backfilled_attempts_ = backfill.finished.size();
  backfilled_waits_ = backfill.waits.size();

  reading = {.latest_changed = true, .waits = std::move(backfill.waits)};
  for (SealedStretch& stretch : stretches | std::views::reverse) {
    move_to_end(stretch.finished, reading.finished);
    move_to_end(stretch.slices, reading.slices);
    move_to_end(stretch.waits, reading.waits);
  }
  merge_into(reading.finished, backfill.finished, &goodput::Attempt::start);
  merge_into(reading.slices, backfill.slices, &Slice::from);
  change.first_attempt = 0;
  change.kept_until = kDistantPast;
}

/// How many attempts come before the reader's latest.
std::size_t JobTimeline::finished_attempts(const goodput::TimelineReader& reader) const {
  return backfilled_attempts_ + std::max<std::size_t>(reader.attempts, 1) - 1;
}

bool JobTimeline::is_sealed(const JobEvent& event, const View& view, JobKey key,
                            const Rules& rules) {
  if (event.time > sealed_until_) {
    return false;
  }
  if (sealed_spans_.empty()) {
    sealed_spans_ = sealed_spans(view, key);
  }
  return !fits_between(sealed_spans_, event, rules);
}

void JobTimeline::read_all(const std::vector<JobEvent>& events, Change& change, Store& store,
                           JobKey key, const Rules& rules) {
  change.reading.slices.reserve(events.size());
  for (const goodput::Instant& instant : goodput::instants_of(events, reader_.read_until, rules)) {
    if (chunk_.events.size() >= kEventsPerChunk + chunk_.extra_capacity) {
      write_chunk(store, key);
      open_chunk();
      kJobReaders.put(store, key.cluster, key.job, {chunk_.after}, reader_);
    }
    read(instant, rules, change.reading);
  }
  write_chunk(store, key);
}

bool JobTimeline::is_worth_sealing() const {
  return chunk_.after > sealed_until_ || chunk_.events.size() >= kFewestEventsWorthSealing;
}

JobTimeline::Sealing JobTimeline::seal(Time horizon, const goodput::Accounts& accounts,
                                       Store& store, JobKey key) {
  const View& view = store.view();
  const bool is_all_old = !reader_.is_running() && reader_.read_until < horizon;
  const Time until = is_all_old ? reader_.read_until : chunk_holding(horizon, view, key);
  if (!is_worth_sealing() || until <= sealed_until_) {
    return {};
  }
  if (is_all_old && reader_.latest) {
    goodput::thin_ended_attempt(*reader_.latest);
  }
  const goodput::TimelineReader seal = is_all_old ? reader_ : reader_before(until, view, key);

  std::vector<Time> chunks;
  kJobEvents.scan_keys(view,
                       kJobEvents.starting_at(ChunkId{until - Duration{1}}, key.cluster, key.job),
                       [&](Name, ChunkId chunk) { chunks.push_back(chunk.value); });
  Sealing sealing;
  std::vector<JobEvent> events;
  for (const Time chunk : chunks | std::views::reverse) {
    take_chunk(kJobEvents, chunk, store, key, events);
    take_chunk(kSlices, chunk, store, key, sealing.withdrawn);
    kJobReaders.erase(store, key.cluster, key.job, {chunk});
  }
  kJobReaders.erase(store, key.cluster, key.job, {until});
  sealing.events = events.size();
  sealing.thinned = goodput::thin_slices(sealing.withdrawn, events, accounts);

  const goodput::TimelineReader last_seal = reader_before(sealed_until_, view, key);
  SealedStretch stretch{.slices = sealing.thinned,
                        .sampled_events = goodput::thin_events(events),
                        .waits = load_waits(view, key, backfilled_waits_ + last_seal.waits),
                        .other_event_times = times_outside_attempts(events, accounts)};
  stretch.waits.resize(seal.waits - last_seal.waits);
  for (std::size_t index = finished_attempts(last_seal); index < finished_attempts(seal); ++index) {
    stretch.finished.push_back(accounts[index]->attempt);
  }
  kSealedStretches.put(store, key.cluster, key.job, {sealed_until_}, stretch);
  kJobSeals.put(store, key.cluster, key.job, seal);
  sealed_until_ = until;
  sealed_spans_.clear();
  if (is_all_old) {
    open_chunk();
  }
  return sealing;
}

/// Drops the old events that are stored already. Otherwise each batch of a replay would read the
/// job again from its oldest event.
void JobTimeline::drop_known(std::vector<JobEvent>& events, const View& view, JobKey key) const {
  const auto old_end = std::ranges::upper_bound(events, chunk_.after, {}, &JobEvent::time);
  if (old_end == events.begin()) {
    return;
  }
  std::vector<JobEvent> unknown;
  auto unchecked_end = old_end;
  const ChunkId newest{(old_end - 1)->time - Duration{1}};
  kJobEvents.scan(view, kJobEvents.starting_at(newest, key.cluster, key.job),
                  [&](Name, ChunkId chunk, const std::vector<JobEvent>& stored) {
                    for (; unchecked_end != events.begin() && unchecked_end[-1].time > chunk.value;
                         --unchecked_end) {
                      if (!adds_nothing(unchecked_end[-1], stored)) {
                        unknown.push_back(std::move(unchecked_end[-1]));
                      }
                    }
                    return unchecked_end != events.begin();
                  });
  events.erase(std::ranges::move(unknown | std::views::reverse, unchecked_end).out, old_end);
}

/// Moves chunks out of the store into `events`, newest first, until the reader stands at a point
/// that none of `events` can affect.
void JobTimeline::rewind(Time at_least_to, std::vector<JobEvent>& events,
                         std::vector<Slice>& withdrawn, Store& store, JobKey key,
                         const Rules& rules) {
  Time first_instant = at_least_to;
  Time reach = kDistantFuture;
  for (const JobEvent& event : events) {
    first_instant = std::min(first_instant, event.started.value_or(event.time));
    reach = std::min(reach, goodput::reach_of(event, rules));
  }

  std::vector<JobEvent> taken;
  for (Time chunk = chunk_.after;; chunk = chunk_holding(chunk, store.view(), key)) {
    const std::size_t taken_before = taken.size();
    take_chunk(kJobEvents, chunk, store, key, taken);
    take_chunk(kSlices, chunk, store, key, withdrawn);
    for (const JobEvent& event : taken | std::views::drop(taken_before)) {
      reach = std::min(reach, goodput::reach_of(event, rules));
      // A duplicate of an end event can change the start time that the stored one declared.
      if (const JobEvent* same = event.started ? find_same(events, event) : nullptr;
          same != nullptr && (same->started > event.started || same->submitted > event.submitted ||
                              same->revision > event.revision)) {
        first_instant = std::min(first_instant, *event.started);
      }
    }
    if (chunk < first_instant || chunk == sealed_until_) {
      reader_ = reader_before(chunk, store.view(), key);
      if (!reader_.has_sliced_past(reach) || chunk == sealed_until_) {
        break;
      }
    }
    kJobReaders.erase(store, key.cluster, key.job, {chunk});
  }
  open_chunk();
  std::ranges::move(events, std::back_inserter(taken));
  events = std::move(taken);
  sort_and_merge(events, kIdentity);
  if (chunk_.after == sealed_until_) {
    reader_.expect_ends(events);
  }
}

void JobTimeline::read(const goodput::Instant& instant, const Rules& rules,
                       goodput::Reading& reading) {
  const std::size_t slices_before = reading.slices.size();
  reader_.read(instant, rules, reading);
  for (const JobEvent& event : instant.events) {
    chunk_.events.append(event);
  }
  for (const Slice& slice : reading.slices | std::views::drop(slices_before)) {
    chunk_.slices.append(slice);
  }
}

void JobTimeline::open_chunk() {
  // Each chunk stores a copy of the reader. A large reader gets longer chunks, so that its copies
  // never outweigh the events.
  chunk_ = {.after = reader_.read_until, .extra_capacity = reader_.weight()};
}

void JobTimeline::write_chunk(Store& store, JobKey key) const {
  store.put(kJobEvents.key(key.cluster, key.job, {chunk_.after}), chunk_.events.bytes());
  if (!chunk_.slices.bytes().empty()) {
    store.put(kSlices.key(key.cluster, key.job, {chunk_.after}), chunk_.slices.bytes());
  }
}

void walk_slices_back(const View& view, JobKey key,
                      const std::function<bool(const Slice&)>& visit) {
  bool goes_on = true;
  const auto visit_all = [&](const std::vector<Slice>& slices) {
    goes_on = std::ranges::all_of(slices | std::views::reverse, std::cref(visit));
    return goes_on;
  };
  bool met_first_chunk = false;
  kSlices.scan(view, kSlices.under(key.cluster, key.job),
               [&](Name, ChunkId chunk, const std::vector<Slice>& slices) {
                 met_first_chunk = chunk.value == kDistantPast;
                 return visit_all(slices);
               });
  if (!goes_on || met_first_chunk || !kJobSeals.contains(view, key.cluster, key.job)) {
    return;
  }
  std::vector<Slice> backfilled = kBackfills.get_or_default(view, key.cluster, key.job).slices;
  kSealedStretches.scan(view, kSealedStretches.under(key.cluster, key.job),
                        [&](Name, ChunkId, SealedStretch&& stretch) {
                          if (!stretch.slices.empty()) {
                            const auto later = std::ranges::lower_bound(
                                backfilled, stretch.slices.front().from, {}, &Slice::from);
                            std::vector<Slice> among{later, backfilled.end()};
                            backfilled.erase(later, backfilled.end());
                            merge_into(stretch.slices, among, &Slice::from);
                          }
                          return visit_all(stretch.slices);
                        });
  if (goes_on) {
    visit_all(backfilled);
  }
}

void walk_events_back(const View& view, JobKey key,
                      const std::function<void(const JobEvent&)>& visit) {
  const auto visit_all = [&](const std::vector<JobEvent>& events) {
    std::ranges::for_each(events | std::views::reverse, std::cref(visit));
  };
  kJobEvents.scan(view, kJobEvents.under(key.cluster, key.job),
                  [&](Name, ChunkId, const std::vector<JobEvent>& events) { visit_all(events); });
  kSealedStretches.scan(
      view, kSealedStretches.under(key.cluster, key.job),
      [&](Name, ChunkId, const SealedStretch& stretch) { visit_all(stretch.sampled_events); });
}

}  // namespace fleetpulse::state
