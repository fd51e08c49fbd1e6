#include "answers/jobs/jobs.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <ranges>
#include <utility>

#include "answers/activity/usage.h"
#include "answers/expiry.h"
#include "answers/goodput/job_rows.h"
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

/// The position of the attempt that describes the job. A new job that waits under a used id has
/// none.
std::optional<state::AttemptIndex> own_attempt(const state::JobHead& head, JobState state) {
  if (head.attempts == 0 || (state == JobState::kQueued && head.next_is_new_job)) {
    return std::nullopt;
  }
  return state::AttemptIndex{static_cast<std::int64_t>(head.attempts) - 1};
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
  const std::optional index = own_attempt(head, summary.state);
  if (auto latest = index ? state::kAccounts.get(snapshot.store, key.cluster, key.job, *index)
                          : std::nullopt) {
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

/// `its` are the job's latest descriptors.
bool matches(const std::string& job, const Descriptors& its, const JobsQuery& query) {
  const auto holds_search = [&](const std::string* text) {
    return query.search->empty() ||
           !std::ranges::search(*text, *query.search, {}, absl::ascii_tolower, absl::ascii_tolower)
                .empty();
  };
  return (!query.user || its.user == *query.user) &&
         (!query.search || std::ranges::any_of(std::array{&job, &its.workload, &its.run, &its.model,
                                                          &its.user, &its.team},
                                               holds_search));
}

/// What it takes to summarize a job, which is left until the job is known to be on the page.
struct ListedJob {
  state::Name cluster;
  std::string job;
  state::JobHead head;
  const RunningAttempt* running = nullptr;

  JobSummary summary(const state::Snapshot& snapshot) const {
    return summarize(snapshot, {cluster, job}, head, running);
  }
};

/// Keeps the first jobs in a query's order, of those that it is offered by cluster and id.
class JobSelector {
 public:
  JobSelector(const state::Snapshot& snapshot, const JobsQuery& query)
      : snapshot_(snapshot), query_(query) {}

  bool is_done() const { return query_.order == JobOrder::kId && is_full(); }

  /// Takes a job of the right state and team. Call `flush` after each cluster's last.
  void offer(ListedJob job) {
    if (query_.order == JobOrder::kRecent && !may_keep(rank_of(job, 0))) {
      return;
    }
    if (!query_.user && !query_.search && query_.order != JobOrder::kGpus) {
      keep(std::move(job), 0);
      return;
    }
    unread_.push_back(std::move(job));
    if (unread_.size() == kJobsInBatch) {
      flush();
    }
  }

  /// Judges the jobs whose descriptors had to be read first.
  void flush() {
    if (unread_.empty()) {
      return;
    }
    std::vector<std::string> names;
    std::ranges::transform(unread_, std::back_inserter(names), &ListedJob::job);
    std::vector<Descriptors> latest(names.size());
    const auto take = [&](std::size_t at, state::AttemptIndex index, const auto& decode) {
      const ListedJob& job = unread_[at];
      if (index == own_attempt(job.head, state_of(snapshot_, job.head, job.running))) {
        latest[at] = decode().attempt.descriptors;
      }
      return true;
    };
    scan_jobs(snapshot_.store, state::kAccounts, unread_.front().cluster, names, take);
    for (std::size_t at = 0; at < names.size(); ++at) {
      overlay(latest[at], unread_[at].head.for_next_attempt);
      if (matches(names[at], latest[at], query_)) {
        keep(std::move(unread_[at]), latest[at].gpus.value_or(0));
      }
    }
    unread_.clear();
  }

  JobsPage page() const {
    JobsPage page{.has_more = is_full()};
    std::size_t position = 0;
    for (const auto& [rank, job] : jobs_) {
      if (position++ >= query_.offset && page.jobs.size() < query_.limit) {
        page.jobs.push_back(job.summary(snapshot_));
      }
    }
    return page;
  }

 private:
  double rank_of(const ListedJob& job, double gpus) const {
    const Time last_event = job.running != nullptr ? job.running->last_event : job.head.last_event;
    return query_.order == JobOrder::kRecent ? -to_seconds(last_event.time_since_epoch())
           : query_.order == JobOrder::kGpus ? -gpus
                                             : 0;
  }

  bool may_keep(double rank) const { return !is_full() || rank < jobs_.rbegin()->first; }

  void keep(ListedJob&& job, double gpus) {
    const double rank = rank_of(job, gpus);
    if (!may_keep(rank) || (query_.is_wanted && !query_.is_wanted(job.summary(snapshot_)))) {
      return;
    }
    if (is_full()) {
      jobs_.erase(std::prev(jobs_.end()));
    }
    jobs_.emplace(rank, std::move(job));
  }

  /// One job beyond the page is kept, to tell whether another page follows.
  bool is_full() const {
    return jobs_.size() > query_.offset && jobs_.size() - query_.offset > query_.limit;
  }

  const state::Snapshot& snapshot_;
  const JobsQuery& query_;
  std::vector<ListedJob> unread_;
  std::multimap<double, ListedJob> jobs_;  // Ties stay in the order in which they were offered.
};

/// Offers the cluster's jobs after `after` that meet the query.
void list_cluster(const state::Snapshot& snapshot, const std::string& cluster,
                  std::string_view after, const JobsQuery& query, JobSelector& selector) {
  const JobFinder finder{snapshot, cluster};
  const auto offer = [&](state::Name job, state::JobHead&& head) {
    const RunningAttempt* const running = head.is_running() ? finder.running(job) : nullptr;
    if (job != after && (!query.state || query.state == state_of(snapshot, head, running)) &&
        (!query.end_state || query.end_state == head.end_state) &&
        (!query.team || is_within_team(head.team, *query.team))) {
      selector.offer({cluster, std::string{job}, std::move(head), running});
    }
    return !selector.is_done();
  };
  const auto offer_named = [&](state::Name job) {
    return offer(job, state::kJobHeads.get(snapshot.store, cluster, job).value());
  };
  if (query.state == JobState::kQueued) {
    state::kQueuedJobs.scan_keys(snapshot.store, state::kQueuedJobs.starting_at(after, cluster),
                                 offer_named);
  } else if (query.state == JobState::kRunning || query.state == JobState::kSilent) {
    std::vector<state::Name> names;
    for (const auto& attempt : snapshot.clusters.at(cluster).running) {
      names.emplace_back(attempt->job);
    }
    std::ranges::sort(names);
    for (auto name = std::ranges::upper_bound(names, after);
         name != names.end() && !selector.is_done(); ++name) {
      offer_named(*name);
    }
  } else {
    state::kJobHeads.scan(snapshot.store, state::kJobHeads.starting_at(after, cluster), offer);
  }
  selector.flush();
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
  if (const Time before = expired_before(snapshot, cluster);
      meant.empty() && before != kDistantPast) {
    return note_on_expiry(snapshot, before, no_such_job(job, cluster) + " since");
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
  JobSelector selector{snapshot, query};
  const JobId after = query.after.value_or(JobId{});
  for (auto each = snapshot.clusters.lower_bound(after.cluster);
       each != snapshot.clusters.end() && !selector.is_done(); ++each) {
    const std::string& cluster = each->first;
    if (!query.cluster || *query.cluster == cluster) {
      list_cluster(snapshot, cluster, cluster == after.cluster ? after.job : "", query, selector);
    }
  }
  return selector.page();
}

}  // namespace fleetpulse::answers
