#include "state/history/sealed_jobs.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "state/history/facts.h"
#include "state/history/job_owners.h"
#include "state/tables/backfill.h"
#include "state/tables/schema.h"

namespace fleetpulse::state {
namespace {

bool mask_failure(std::optional<goodput::Failure>& failure, const ErasedUsers& users) {
  return failure && users.mask_words(failure->detail);
}

bool mask_attempt(goodput::Attempt& attempt, const ErasedUsers& users) {
  if (!users.includes(attempt.descriptors.user)) {
    return false;
  }
  bool has_changed = users.mask_own(attempt.descriptors);
  for (goodput::Stop& stop : attempt.stops) {
    has_changed |= mask_failure(stop.failure, users);
  }
  if (attempt.end) {
    has_changed |= users.mask_words(attempt.end->reason);
    has_changed |= mask_failure(attempt.end->stop.failure, users);
  }
  return has_changed;
}

void add_events_of(const goodput::Attempt& attempt, std::vector<JobEvent>& events) {
  Descriptors stated = attempt.descriptors;
  if (!attempt.placements.empty()) {
    stated.nodes = attempt.placements.front().nodes;
  }
  if (!attempt.sizes.empty()) {
    stated.gpus = attempt.sizes.front().gpus;
  }
  events.push_back({.type = JobEventType::kStarted,
                    .time = attempt.start,
                    .submitted = attempt.waiting_since,
                    .descriptors = std::make_shared<const Descriptors>(std::move(stated))});
  for (std::size_t index = 1; index < attempt.sizes.size(); ++index) {
    // An empty pause says nothing but its descriptors.
    events.push_back({.type = JobEventType::kPaused,
                      .time = attempt.sizes[index].from,
                      .descriptors = std::make_shared<const Descriptors>(
                          Descriptors{.gpus = attempt.sizes[index].gpus})});
  }
  if (attempt.end) {
    events.push_back({.type = JobEventType::kEnded,
                      .state = attempt.end->state,
                      .time = attempt.end_time(),
                      .throughput = attempt.end->throughput,
                      .gpu_watts = attempt.end->gpu_watts,
                      .node = attempt.end->stop.node,
                      .reason = attempt.end->reason});
  }
}

}  // namespace

bool stays_in_reports(const View& view, JobKey key, Time horizon) {
  std::set<Time> tracked;
  kReports.scan_keys(view, report_rows(key.cluster, FactKind::kJob, key.job, kTimedCells),
                     [&](std::int64_t, Name, Time hour, Name) { tracked.insert(hour); });
  bool is_whole = !tracked.empty() && !final_stretch(view, key);
  if (is_whole) {
    kJobEvents.scan(view, kJobEvents.starting_at(ChunkId{horizon}, key.cluster, key.job),
                    [&](Name, ChunkId, const std::vector<JobEvent>& events) {
                      return is_whole = std::ranges::all_of(events, [&](const JobEvent& event) {
                               return event.time >= horizon ||
                                      event.step == goodput::kInferredStep ||
                                      tracked.contains(floor_to(event.time, kHour));
                             });
                    });
  }
  return is_whole;
}

std::optional<TimeRange> final_stretch(const View& view, JobKey key) {
  const std::optional seal = kJobSeals.get(view, key.cluster, key.job);
  if (!seal || kSealedWithReports.contains(view, key.cluster, key.job)) {
    return std::nullopt;
  }
  return TimeRange{sealed_spans(view, key).front().from, seal->read_until + Duration{1}};
}

std::vector<Event> sealed_as_events(const View& view, JobKey key) {
  const std::optional seal = kJobSeals.get(view, key.cluster, key.job);
  if (!seal) {
    return {};
  }
  std::vector<JobEvent> found;
  const auto add_submission = [&](Time time, const Descriptors& stated) {
    found.push_back({.type = JobEventType::kSubmitted,
                     .time = time,
                     .descriptors = std::make_shared<const Descriptors>(stated)});
  };
  kSealedStretches.scan(
      view, kSealedStretches.under(key.cluster, key.job),
      [&](Name, ChunkId, const SealedStretch& stretch) {
        for (const goodput::Attempt& attempt : stretch.finished) {
          add_events_of(attempt, found);
        }
        for (const goodput::Wait& wait : stretch.waits) {
          add_submission(wait.from, wait.descriptors);
          found.push_back({.type = JobEventType::kEnded, .state = wait.state, .time = wait.to});
        }
        std::ranges::copy_if(
            stretch.sampled_events, std::back_inserter(found),
            [](const JobEvent& each) { return each.type != JobEventType::kEnded; });
      });
  if (seal->latest) {
    add_events_of(seal->latest->attempt, found);
  }
  if (seal->submitted) {
    add_submission(*seal->submitted, seal->for_next_attempt);
  }
  std::ranges::stable_sort(found, {}, &JobEvent::time);
  std::vector<Event> events;
  events.reserve(found.size());
  for (JobEvent& event : found) {
    events.push_back(
        {std::string{key.cluster}, JobMessage{std::string{key.job}, std::move(event)}});
  }
  return events;
}

std::vector<std::pair<std::string, std::string>> masked_seal(const View& view, JobKey key,
                                                             const ErasedUsers& users) {
  std::vector<std::pair<std::string, std::string>> rows;
  std::optional seal = kJobSeals.get(view, key.cluster, key.job);
  if (!seal) {
    return rows;
  }
  const JobOwners owners(view, key);
  const auto mask_at = [&](Time time, Descriptors& stated) {
    return owners.is_erased(stated.user, time, users) && users.mask_own(stated);
  };
  bool has_changed = mask_at(seal->read_until, seal->for_next_attempt);
  if (seal->latest && users.includes(seal->latest->attempt.descriptors.user)) {
    has_changed |= mask_attempt(seal->latest->attempt, users);
    has_changed |= mask_failure(seal->latest->failure, users);
  }
  if (has_changed) {
    rows.emplace_back(kJobSeals.key(key.cluster, key.job), encode(*seal));
  }
  kSealedStretches.scan(view, kSealedStretches.under(key.cluster, key.job),
                        [&](Name, ChunkId chunk, SealedStretch&& stretch) {
                          has_changed = false;
                          for (goodput::Attempt& attempt : stretch.finished) {
                            has_changed |= mask_attempt(attempt, users);
                          }
                          for (goodput::Wait& wait : stretch.waits) {
                            has_changed |= mask_at(wait.from, wait.descriptors);
                          }
                          for (JobEvent& event : stretch.sampled_events) {
                            has_changed |= owners.mask(event, users);
                          }
                          if (has_changed) {
                            rows.emplace_back(kSealedStretches.key(key.cluster, key.job, chunk),
                                              encode(stretch));
                          }
                        });
  return rows;
}

void erase_seal(Store& store, JobKey key) {
  erase_rows(store, kSealedStretches.under(key.cluster, key.job));
  kJobSeals.erase(store, key.cluster, key.job);
  kSealedWithReports.erase(store, key.cluster, key.job);
}

}  // namespace fleetpulse::state
