#include "answers/jobs/job_timeline.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "answers/goodput/ledgers.h"
#include "models/goodput/running_attempt.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

using namespace std::chrono_literals;

/// The shortest round period that divides `length` into at most kMaxPeriods.
Duration period_for(Duration length) {
  constexpr std::array<Duration, 15> kRound{1s,   2s,    5s,    10s,   15s, 30s, 1min, 2min,
                                            5min, 10min, 15min, 30min, 1h,  3h,  6h};
  // Rounding a range outward may add a period.
  const Duration least = length / (JobTimeline::kMaxPeriods - 1) + 1ms;
  const auto* const round = std::ranges::lower_bound(kRound, least);
  return round != kRound.end() ? *round : (least / kDay + 1) * kDay;
}

/// From the first attempt's start until the last one ended or, if it runs, stopped accruing.
TimeRange life_of(const state::Snapshot& snapshot, const StoredJob& job) {
  if (job.accounts.empty()) {
    return {snapshot.now, snapshot.now};
  }
  const Time end = job.running != nullptr
                       ? job.running->accrues_until(snapshot.now, snapshot.site->rules)
                       : job.accounts.back()->attempt.end_time();
  return {job.accounts.front()->attempt.start, end};
}

void add_checkpoints(const state::View& store, state::JobKey key, JobTimeline& timeline) {
  std::vector<Checkpoint>& kept = timeline.checkpoints;
  state::walk_events_back(store, key, [&](const JobEvent& event) {
    if (event.type != JobEventType::kCheckpoint || event.time < timeline.range.from ||
        event.time > timeline.range.to) {
      return;
    }
    ++timeline.checkpoint_count;
    if (kept.empty() || event.time < floor_to(kept.back().time, timeline.period)) {
      kept.push_back({event.time, event.step});
    }
  });
  std::ranges::reverse(kept);
}

}  // namespace

std::optional<JobTimeline> job_timeline(const state::Snapshot& snapshot, const std::string& cluster,
                                        std::string_view job, TimeRange asked) {
  if (!state::is_name(job) || !state::kJobHeads.get(snapshot.store, cluster, job)) {
    return std::nullopt;
  }
  const JobFinder finder{snapshot, cluster};
  const StoredJob stored = finder.load(job);
  const TimeRange life = life_of(snapshot, stored);
  const TimeRange range{std::max(asked.from, life.from), std::min(asked.to, life.to)};
  if (range.empty()) {
    return JobTimeline{.range = {life.from, life.from}};
  }

  const Duration period = period_for(range.to - range.from);
  JobTimeline timeline{.range = {std::max(asked.from, floor_to(range.from, period)),
                                 std::min(asked.to, ceil_to(range.to, period))},
                       .period = period};
  for (const goodput::Ledger& ledger :
       finder.ledgers(stored, goodput::Ledger{period, timeline.range})) {
    for (const auto& [start, totals] : ledger.periods()) {
      timeline.periods[start] += totals;
    }
  }
  add_checkpoints(snapshot.store, stored.key, timeline);
  return timeline;
}

}  // namespace fleetpulse::answers
