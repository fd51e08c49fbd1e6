#include "answers/jobs/status.h"

#include <algorithm>
#include <map>
#include <set>

#include "answers/activity/gpus_now.h"
#include "answers/goodput/ledgers.h"
#include "answers/pools/pools.h"
#include "answers/prediction/finish_times.h"
#include "answers/reliability/stragglers.h"
#include "answers/share/cluster_history.h"
#include "models/goodput/running_attempt.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

/// `straggler` is null for a job that is neither hung nor slow.
std::optional<JobHealth> health_of(const state::Snapshot& snapshot, const std::string& cluster,
                                   const goodput::RunningAttempt& running,
                                   const Straggler* straggler) {
  if (straggler != nullptr && straggler->trouble == Trouble::kHung) {
    return JobHealth{Health::kHung, straggler->last_progress, {}, straggler->suspect_gpu};
  }
  const goodput::Attempt& attempt = running.account->attempt;
  // While a whole feed is silent, nothing is known of its jobs: they may even have ended.
  if (!attempt.has_gpus() ||
      goodput::open_outage(snapshot.clusters.at(cluster).info.silence, snapshot.now)) {
    return std::nullopt;
  }
  if (const std::optional idle = idle_period_of(snapshot, cluster, running)) {
    return JobHealth{Health::kIdle, idle->range.from};
  }
  if (straggler != nullptr) {
    return JobHealth{.health = Health::kSlow, .speed_ratio = straggler->speed_ratio};
  }
  if (running.slicer.has_pace()) {
    return JobHealth{};
  }
  const std::optional sampled = diagnose(snapshot, cluster, running.job, attempt, snapshot.now);
  return sampled && sampled->is_busy ? std::optional{JobHealth{}} : std::nullopt;
}

/// `jobs` are running in `cluster`.
void add_cluster_health(const state::Snapshot& snapshot, const std::string& cluster,
                        std::span<JobSummary* const> jobs) {
  const JobFinder finder{snapshot, cluster};
  std::vector<const goodput::RunningAttempt*> attempts;
  for (const JobSummary* job : jobs) {
    attempts.push_back(finder.running(job->job));
  }
  const std::vector<Straggler> stragglers = stragglers_among(snapshot, cluster, attempts);
  std::map<std::string_view, const Straggler*> by_job;
  for (const Straggler& straggler : stragglers) {
    by_job[straggler.job] = &straggler;
  }
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    jobs[index]->health = health_of(snapshot, cluster, *attempts[index], by_job[jobs[index]->job]);
  }
}

void add_expected_starts(const state::Snapshot& snapshot, std::span<JobSummary> jobs) {
  std::set<std::string, std::less<>> clusters;
  for (const JobSummary& job : jobs) {
    if (job.wait) {
      clusters.insert(job.cluster);
    }
  }
  const auto after = [&](double seconds) { return snapshot.now + from_seconds(seconds); };
  for (const pools::Pool& pool : pools_of(snapshot, clusters)) {
    for (JobSummary& job : jobs) {
      const auto found =
          job.wait && job.cluster == pool.cluster ? pool.waits_s.find(job.job) : pool.waits_s.end();
      if (found != pool.waits_s.end()) {
        job.wait->start = {after(found->second.p10), after(found->second.p50),
                           after(found->second.p90)};
      }
    }
  }
}

}  // namespace

std::optional<share::IdlePeriod> idle_period_of(const state::Snapshot& snapshot,
                                                const std::string& cluster,
                                                const goodput::RunningAttempt& running) {
  const Time start = running.account->attempt.start;
  if (snapshot.now - start < snapshot.site->share.squat_after) {
    return std::nullopt;
  }
  share::IdlePeriodReader reader{{start, snapshot.now}, /*completed=*/false, *snapshot.site};
  const goodput::Attempt& attempt = running.account->attempt;
  if (const std::optional sampled =
          diagnose(snapshot, cluster, running.job, attempt, snapshot.now)) {
    reader.read(*sampled);
  }
  if (attempt.has_marks()) {
    read_back_from(snapshot, cluster, running.job, snapshot.now,
                   [&](const JobEvent& event) { return reader.read(event); });
  }
  return reader.idle_period();
}

JobWait wait_of(const state::Snapshot& snapshot, const JobSummary& job) {
  const state::JobTimeline timeline{snapshot.store, {job.cluster, job.job}, snapshot.site->rules};
  const std::optional listings = state::kJobListings.get(snapshot.store, job.cluster, job.job);
  return {std::min(timeline.reader().submitted.value_or(job.last_event), snapshot.now),
          std::string{listings ? listings->wait_reason() : ""}, std::nullopt,
          listings && listings->waiting ? listings->waiting->expected_start : std::nullopt};
}

void add_health(const state::Snapshot& snapshot, std::span<JobSummary> jobs) {
  std::map<std::string, std::vector<JobSummary*>> running;
  for (JobSummary& job : jobs) {
    if (job.state == JobState::kRunning) {
      running[job.cluster].push_back(&job);
    }
  }
  for (const auto& [cluster, its_jobs] : running) {
    add_cluster_health(snapshot, cluster, its_jobs);
  }
}

void add_status(const state::Snapshot& snapshot, std::span<JobSummary> jobs) {
  for (JobSummary& job : jobs) {
    if (job.state == JobState::kQueued) {
      job.wait = wait_of(snapshot, job);
    }
  }
  add_expected_starts(snapshot, jobs);
  add_health(snapshot, jobs);
  add_finish_times(snapshot, jobs);
}

}  // namespace fleetpulse::answers
