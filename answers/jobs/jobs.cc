#include "answers/jobs/jobs.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <utility>

#include "answers/activity/usage.h"
#include "answers/goodput/ledgers.h"
#include "answers/parameters.h"
#include "answers/reliability/incidents.h"
#include "models/cost/prices.h"
#include "models/goodput/allocation.h"
#include "models/goodput/costs.h"
#include "models/goodput/running_attempt.h"
#include "models/team_path.h"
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
  if (summary.throughput && summary.descriptors.params) {
    summary.mfu =
        activity::mfu(summary.descriptors, summary.throughput,
                      snapshot.site->hardware.describe(summary.descriptors.hardware).tflops);
  }
  return summary;
}

/// The usage of each of the job's attempts. Also gives the summary its unused GPUs.
std::vector<activity::Usage> read_usage(const state::Snapshot& snapshot, const JobFinder& finder,
                                        const StoredJob& job, JobSummary& summary) {
  std::vector<activity::Usage> usages(job.accounts.size());
  visit_job_usage(snapshot, finder, job, std::array{TimeRange{}}, [&](const UsageEntry& entry) {
    usages[goodput::account_at(job.accounts, entry.account.attempt.start)] += entry.usage;
  });
  if (summary.started && usages.back().mean_util()) {
    summary.unused_gpus =
        unused_gpus(snapshot.store, job.key.cluster, job.key.job, *summary.started);
  }
  return usages;
}

void sum_usage(JobDetail& detail) {
  detail.summary.usage = {};
  for (const AttemptDetail& each : detail.attempts) {
    detail.summary.usage += each.usage;
  }
  detail.summary.allocated = detail.totals.allocated;
}

/// Taken from the stored interruption, as an incident's is.
double estimated_loss_gpu_hours(const state::Snapshot& snapshot, state::JobKey key,
                                const goodput::Cost& cost) {
  const Time time = cost.interruption.time;
  double gpu_hours = 0;
  visit_interruptions(
      snapshot, key.cluster, {time, time + Duration{1}}, [&](const JobInterruption& stop) {
        if (stop.job == key.job && stop.interruption == cost.interruption) {
          gpu_hours = waste_of(stop, *snapshot.site, key.cluster).estimated_gpu_hours;
        }
      });
  return gpu_hours;
}

std::vector<InterruptionDetail> interruptions_of(const state::Snapshot& snapshot,
                                                 const JobFinder& finder, const StoredJob& job) {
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
    details.push_back({cost.attempt, cost.interruption, cost.buckets,
                       estimated_loss_gpu_hours(snapshot, job.key, cost)});
  }
  return details;
}

std::optional<double> cost_of_attempt(const state::Snapshot& snapshot, const StoredJob& job,
                                      const goodput::Attempt& attempt) {
  const Site& site = *snapshot.site;
  double sum = 0;
  Time to = attempt.end || job.running == nullptr
                ? attempt.end_time()
                : job.running->accrues_until(snapshot.now, site.rules);
  for (const goodput::Size& size : attempt.sizes | std::views::reverse) {
    const TimeRange held{size.from, std::exchange(to, size.from)};
    const double gpu_hours = goodput::to_gpu_hours(goodput::allocated_to(attempt, held));
    const std::optional cost =
        cost::cost_of(site, job.key.cluster, attempt.descriptors.hardware, gpu_hours, held);
    if (!cost && gpu_hours > 0) {
      return std::nullopt;
    }
    sum += cost.value_or(0);
  }
  return sum;
}

bool matches(const JobSummary& job, const JobsQuery& query) {
  const Descriptors& its = job.descriptors;
  const auto holds_search = [&](const std::string* text) {
    return absl::AsciiStrToLower(*text).find(absl::AsciiStrToLower(*query.search)) !=
           std::string::npos;
  };
  return (!query.is_wanted || query.is_wanted(job)) && (!query.user || its.user == *query.user) &&
         (!query.search || std::ranges::any_of(std::array{&job.job, &its.workload, &its.run,
                                                          &its.model, &its.user, &its.team},
                                               holds_search));
}

/// Keeps the first jobs in a query's order, of those that it is offered by cluster and id.
class JobSelector {
 public:
  explicit JobSelector(const JobsQuery& query) : query_(query) {}

  /// Whether a job with this last event could still be kept, which spares reading the rest of it.
  bool may_keep(Time last_event) const {
    return query_.order != JobOrder::kRecent || !is_full() ||
           rank(last_event) < jobs_.rbegin()->first;
  }

  bool is_done() const { return query_.order == JobOrder::kId && is_full(); }

  void offer(JobSummary job) {
    const double key = query_.order == JobOrder::kRecent ? rank(job.last_event)
                       : query_.order == JobOrder::kGpus ? -job.descriptors.gpus.value_or(0)
                                                         : 0;
    const bool was_full = is_full();
    jobs_.emplace(key, std::move(job));
    if (was_full) {
      jobs_.erase(std::prev(jobs_.end()));
    }
  }

  JobsPage page() && {
    JobsPage page{.has_more = is_full()};
    std::size_t position = 0;
    for (auto& [key, job] : jobs_) {
      if (position++ >= query_.offset && page.jobs.size() < query_.limit) {
        page.jobs.push_back(std::move(job));
      }
    }
    return page;
  }

 private:
  static double rank(Time last_event) { return -to_seconds(last_event.time_since_epoch()); }

  /// One job beyond the page is kept, to tell whether another page follows.
  bool is_full() const {
    return jobs_.size() > query_.offset && jobs_.size() - query_.offset > query_.limit;
  }

  const JobsQuery& query_;
  std::multimap<double, JobSummary> jobs_;  // Ties stay in the order in which they were offered.
};

/// Offers the cluster's jobs after `after` that meet the query.
void list_cluster(const state::Snapshot& snapshot, const std::string& cluster,
                  std::string_view after, const JobsQuery& query, JobSelector& selector) {
  const JobFinder finder{snapshot, cluster};
  const auto offer = [&](state::Name job, const state::JobHead& head) {
    const RunningAttempt* const running = head.is_running() ? finder.running(job) : nullptr;
    if (job == after || (query.state && query.state != state_of(snapshot, head, running)) ||
        (query.end_state && query.end_state != head.end_state) ||
        (query.team && !is_within_team(head.team, *query.team)) ||
        !selector.may_keep(running != nullptr ? running->last_event : head.last_event)) {
      return true;
    }
    if (JobSummary summary = summarize(snapshot, {cluster, job}, head, running);
        matches(summary, query)) {
      selector.offer(std::move(summary));
    }
    return !selector.is_done();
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

std::optional<double> JobDetail::cost() const {
  double sum = 0;
  for (const AttemptDetail& each : attempts) {
    if (!each.cost) {
      return std::nullopt;
    }
    sum += *each.cost;
  }
  return sum;
}

void JobDetail::drop_earlier_jobs() {
  // A new job that still waits has no attempt of its own, and so no `started`.
  std::size_t first = attempts.size();
  if (summary.started) {
    for (--first; first > 0 && !attempts[first].attempt.opens_timeline;) {
      --first;
    }
  }
  if (first == 0) {
    return;
  }
  attempts.erase(attempts.begin(), attempts.begin() + static_cast<std::ptrdiff_t>(first));
  summary.attempts = std::ssize(attempts);
  std::erase_if(interruptions,
                [&](const InterruptionDetail& each) { return each.attempt < first; });
  for (InterruptionDetail& each : interruptions) {
    each.attempt -= first;
  }
  const Time began = attempts.empty() ? kDistantFuture : attempts.front().attempt.start;
  std::erase_if(throughput_history, [&](const auto& point) { return point.time < began; });
  totals = {};
  for (const AttemptDetail& each : attempts) {
    totals += each.totals;
  }
  sum_usage(*this);
}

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
                   .interruptions = interruptions_of(snapshot, finder, stored),
                   .throughput_history = history.points(stored.accounts, max_points)};
  const std::vector ledgers = finder.ledgers(stored, goodput::Ledger{goodput::Ledger::kAllTime});
  const std::vector usages = read_usage(snapshot, finder, stored, detail.summary);
  for (std::size_t index = 0; index < ledgers.size(); ++index) {
    auto& [attempt, totals, cost, usage] = detail.attempts.emplace_back(
        AttemptDetail{stored.accounts[index]->attempt, ledgers[index].sum()});
    attempt.descriptors.hardware = snapshot.site->hardware.canonical(attempt.descriptors.hardware);
    cost = cost_of_attempt(snapshot, stored, attempt);
    usage = usages[index];
    usage.correct_estimate(totals);
    detail.totals += totals;
  }
  detail.totals += totals_of_waits(snapshot.store, stored.key);
  sum_usage(detail);
  return detail;
}

std::string describe_unknown_job(const state::Snapshot& snapshot, std::string_view job,
                                 const std::optional<std::string>& cluster) {
  const std::string ending = '/' + std::string{job};
  std::string meant;
  for (const auto& each : snapshot.clusters) {
    if (meant.empty() && cluster.value_or(each.first) == each.first) {
      state::kJobHeads.scan_keys(snapshot.store, state::kJobHeads.under(each.first),
                                 [&](state::Name id) {
                                   if (id.ends_with(ending)) {
                                     meant = id;
                                   }
                                   return meant.empty();
                                 });
    }
  }
  return no_such_job(job, cluster) + (meant.empty() ? "" : "; did you mean '" + meant + "'?");
}

void add_usage(const state::Snapshot& snapshot, std::span<JobSummary> jobs) {
  std::map<std::string_view, JobFinder> finders;
  for (JobSummary& job : jobs) {
    if (!job.started) {
      continue;
    }
    const std::string& cluster = snapshot.clusters.find(job.cluster)->first;
    const JobFinder& finder = finders.try_emplace(cluster, snapshot, cluster).first->second;
    const StoredJob stored = finder.load(job.job);
    const std::vector usages = read_usage(snapshot, finder, stored, job);
    const Time until = stored.running != nullptr
                           ? stored.running->accrues_until(snapshot.now, snapshot.site->rules)
                           : kDistantFuture;
    for (std::size_t index = usages.size(); index-- > 0;) {
      const goodput::Attempt& attempt = stored.accounts[index]->attempt;
      job.usage += usages[index];
      job.allocated += goodput::allocated_to(attempt, {.to = until});
      if (attempt.opens_timeline) {
        break;
      }
    }
  }
}

JobsPage list_jobs(const state::Snapshot& snapshot, const JobsQuery& query) {
  JobSelector selector{query};
  const JobId after = query.after.value_or(JobId{});
  for (auto each = snapshot.clusters.lower_bound(after.cluster);
       each != snapshot.clusters.end() && !selector.is_done(); ++each) {
    const std::string& cluster = each->first;
    if (!query.cluster || *query.cluster == cluster) {
      list_cluster(snapshot, cluster, cluster == after.cluster ? after.job : "", query, selector);
    }
  }
  return std::move(selector).page();
}

}  // namespace fleetpulse::answers
