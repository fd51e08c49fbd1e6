#include "answers/goodput/job_mix.h"

#include <algorithm>

#include "answers/goodput/ledgers.h"
#include "answers/share/books.h"
#include "models/goodput/allocation.h"
#include "models/goodput/running_attempt.h"
#include "models/reliability/goodput_forecast.h"
#include "state/tables/waits.h"

namespace fleetpulse::answers {
namespace {

constexpr std::string_view kNeverStarted = "never_started";

std::string_view name_of_state(const goodput::Attempt& attempt) {
  return attempt.end ? name_of(attempt.end->state) : "running";
}

/// Of a running attempt, only the time up to `until` counts.
void add(const goodput::Attempt& attempt, TimeRange range, Time until, JobMix& mix) {
  const goodput::GpuTime allocated =
      goodput::allocated_to(attempt, {range.from, std::min(range.to, until)});
  const bool starts_within = range.contains(attempt.start);
  if (!attempt.has_gpus() || (allocated == 0 && !starts_within)) {
    return;
  }
  for (MixRow* const row : {&mix.by_state[std::string{name_of_state(attempt)}],
                            &mix.by_size[state::size_band_of(attempt)]}) {
    row->allocated += allocated;
    row->attempts += starts_within ? 1 : 0;
    if (starts_within && attempt.waiting_since) {
      row->waits_s.push_back(to_seconds(attempt.start - *attempt.waiting_since));
    }
  }
}

}  // namespace

std::string state_of(const goodput::Account& account) {
  return std::string{account.is_only_wait ? kNeverStarted : name_of_state(account.attempt)};
}

std::string size_of(const goodput::Account& account) {
  return account.attempt.has_gpus()
             ? reliability::size_band_name(state::size_band_of(account.attempt))
             : "";
}

JobMix job_mix(const state::Snapshot& snapshot, const Selection& selection,
               const std::optional<std::string>& only_job) {
  const TimeRange range = selection.range;
  JobMix mix;
  const auto add_wait = [&](state::Name, const goodput::Wait& wait) {
    if (range.from < wait.to && wait.to <= range.to) {
      mix.by_state[std::string{kNeverStarted}].waits_s.push_back(to_seconds(wait.to - wait.from));
    }
  };
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    const JobFinder finder{snapshot, cluster};
    const auto add_attempt = [&](std::string_view job, const goodput::Attempt& attempt) {
      const goodput::RunningAttempt* const running = attempt.end ? nullptr : finder.running(job);
      add(attempt, range,
          running != nullptr ? running->accrues_until(snapshot.now, snapshot.site->rules)
                             : attempt.end_time(),
          mix);
    };
    if (!only_job) {
      visit_attempts(snapshot, cluster, range, add_attempt);
      state::visit_waits(snapshot.store, cluster, range, add_wait);
      continue;
    }
    if (!state::is_name(*only_job)) {
      continue;
    }
    const StoredJob job = finder.load(*only_job);
    for (const auto& account : job.accounts) {
      add_attempt(*only_job, account->attempt);
    }
    for (const goodput::Wait& wait : state::load_waits(snapshot.store, job.key)) {
      add_wait(*only_job, wait);
    }
  }
  return mix;
}

}  // namespace fleetpulse::answers
