#include "answers/jobs/jobs.h"

#include <utility>

#include "answers/goodput/ledgers.h"
#include "models/goodput/costs.h"
#include "models/goodput/running_attempt.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

using goodput::RunningAttempt;

JobState state_of(const state::Snapshot& snapshot, const state::JobHead& head,
                  const RunningAttempt* running) {
  if (running != nullptr) {
    return running->is_silent(snapshot.now, snapshot.site->rules) ? JobState::kSilent
                                                                  : JobState::kRunning;
  }
  return head.end_state ? JobState::kEnded : JobState::kQueued;
}

JobSummary summarize(const state::Snapshot& snapshot, state::JobKey key, const state::JobHead& head,
                     const RunningAttempt* running) {
  JobSummary summary{.cluster = std::string{key.cluster},
                     .job = std::string{key.job},
                     .state = state_of(snapshot, head, running),
                     .end_state = head.end_state,
                     .attempts = static_cast<std::int64_t>(head.attempts),
                     .last_event = head.last_event,
                     .step = head.last_step};
  const bool is_new_job = summary.state == JobState::kQueued && head.next_is_new_job;
  if (auto latest = state::kAccounts.get(snapshot.store, key.cluster, key.job,
                                         state::AttemptIndex{summary.attempts - 1});
      latest && !is_new_job) {
    summary.descriptors = std::move(latest->attempt.descriptors);
    summary.started = latest->attempt.start;
    summary.throughput = latest->attempt.end ? latest->attempt.end->throughput : std::nullopt;
  }
  if (running != nullptr) {
    summary.last_event = running->last_event;
    summary.step = summary.step ? std::optional{running->last_step} : std::nullopt;
    summary.throughput = running->throughput;
  }
  overlay(summary.descriptors, head.for_next_attempt);
  summary.descriptors.nodes.clear();
  summary.descriptors.hardware = snapshot.site->hardware.canonical(summary.descriptors.hardware);
  return summary;
}

bool is_within(std::string_view team, std::string_view parent) {
  return team.starts_with(parent) && (team.size() == parent.size() || team[parent.size()] == '/');
}

std::vector<InterruptionDetail> interruptions_of(const JobFinder& finder, const StoredJob& job) {
  goodput::CostSheet sheet{job.accounts};
  finder.visit_slices(job, kDistantPast,
                      [&](const goodput::Slice& slice, std::size_t) { sheet.charge(slice); });
  for (const auto& account : job.accounts) {
    if (account->attempt.end) {
      for (const goodput::Slice& slice : account->attempt.end->tail) {
        sheet.charge(slice);
      }
    }
  }
  std::vector<InterruptionDetail> details;
  for (const goodput::Cost& cost : sheet.costs()) {
    details.push_back({cost.attempt, cost.interruption, cost.buckets});
  }
  return details;
}

/// Adds the cluster's jobs after `after` to the page, until it is full.
void list_cluster(const state::Snapshot& snapshot, const std::string& cluster,
                  std::string_view after, const JobsQuery& query, JobsPage& page) {
  const JobFinder finder{snapshot, cluster};
  const auto offer = [&](state::Name job, const state::JobHead& head) {
    const RunningAttempt* const running = head.is_running() ? finder.running(job) : nullptr;
    if (job == after || (query.state && query.state != state_of(snapshot, head, running)) ||
        (query.end_state && query.end_state != head.end_state) ||
        (query.team && !is_within(head.team, *query.team))) {
      return true;
    }
    page.has_more = page.jobs.size() == query.limit;
    if (!page.has_more) {
      page.jobs.push_back(summarize(snapshot, {cluster, job}, head, running));
    }
    return !page.has_more;
  };
  if (query.state == JobState::kQueued) {
    state::kQueuedJobs.scan_keys(
        snapshot.store, state::kQueuedJobs.starting_at(after, cluster), [&](state::Name job) {
          return offer(job, state::kJobHeads.get(snapshot.store, cluster, job).value());
        });
  } else {
    state::kJobHeads.scan(snapshot.store, state::kJobHeads.starting_at(after, cluster), offer);
  }
}

}  // namespace

std::optional<JobDetail> find_job(const state::Snapshot& snapshot, std::string_view cluster,
                                  std::string_view job, std::size_t max_points) {
  const auto known = snapshot.clusters.find(cluster);
  if (known == snapshot.clusters.end()) {
    return std::nullopt;
  }
  const std::optional head = state::kJobHeads.get(snapshot.store, cluster, job);
  if (!head) {
    return std::nullopt;
  }
  const JobFinder finder{snapshot, known->first};
  const StoredJob stored = finder.load(job);

  goodput::ThroughputHistory history;
  state::walk_events_back(snapshot.store, stored.key,
                          [&](const JobEvent& event) { history.add(event); });

  JobDetail detail{.summary = summarize(snapshot, stored.key, *head, stored.running),
                   .interruptions = interruptions_of(finder, stored),
                   .throughput_history = history.points(stored.accounts, max_points)};
  const std::vector ledgers = finder.ledgers(stored, goodput::Ledger{goodput::Ledger::kAllTime});
  for (std::size_t index = 0; index < ledgers.size(); ++index) {
    auto& [attempt, totals] = detail.attempts.emplace_back(
        AttemptDetail{stored.accounts[index]->attempt, ledgers[index].sum()});
    attempt.descriptors.hardware = snapshot.site->hardware.canonical(attempt.descriptors.hardware);
    detail.totals += totals;
  }
  detail.totals += totals_of_waits(snapshot.store, stored.key);
  return detail;
}

JobsPage list_jobs(const state::Snapshot& snapshot, const JobsQuery& query) {
  JobsPage page;
  const JobId after = query.after.value_or(JobId{});
  for (auto each = snapshot.clusters.lower_bound(after.cluster);
       each != snapshot.clusters.end() && !page.has_more; ++each) {
    const std::string& cluster = each->first;
    if (!query.cluster || *query.cluster == cluster) {
      list_cluster(snapshot, cluster, cluster == after.cluster ? after.job : "", query, page);
    }
  }
  return page;
}

}  // namespace fleetpulse::answers
