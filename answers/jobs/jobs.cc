#include "answers/jobs/jobs.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <ranges>
#include <tuple>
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
#include "state/tables/outlines.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

using goodput::RunningAttempt;

/// A list by id turns to outlines once it has passed over this many jobs that it did not want.
constexpr std::size_t kMostHeadsPassedOver = 20'000;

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
  std::optional<state::JobHead> head;  ///< Absent for a job that was found by its outline.
  const RunningAttempt* running = nullptr;

  JobSummary summary(const state::Snapshot& snapshot) const {
    return summarize(snapshot, {cluster, job},
                     head ? *head : state::kJobHeads.get(snapshot.store, cluster, job).value(),
                     running);
  }
};

/// Keeps the first jobs in a query's order, of those that it is offered.
class JobSelector {
 public:
  JobSelector(const state::Snapshot& snapshot, const JobsQuery& query)
      : snapshot_(snapshot), query_(query) {}

  bool is_done() const { return query_.order == JobOrder::kId && is_full(); }

  std::size_t kept() const { return jobs_.size(); }

  /// Whether no job from this id on is wanted.
  bool is_past(state::Name cluster, state::Name job) const {
    return query_.order == JobOrder::kId && !may_keep(0, cluster, job);
  }

  /// Whether no job is wanted whose last event is at or before `time`.
  bool is_too_old(Time time) const {
    return query_.order == JobOrder::kRecent && !may_keep(rank_of(time, 0), {}, {});
  }

  /// Takes an ended job of the right team. The query must have no `search`.
  void offer(state::Name cluster, state::Name job, const state::JobOutline& outline) {
    if ((!query_.end_state || query_.end_state == outline.state) &&
        (!query_.user || query_.user == outline.user) &&
        may_keep(rank_of(outline.last_event, outline.gpus), cluster, job)) {
      keep({cluster, std::string{job}}, rank_of(outline.last_event, outline.gpus));
    }
  }

  /// Takes a job of the right state and team, with its head. Between calls of `flush`, such jobs
  /// are of one cluster and in order of id.
  void offer(ListedJob job) {
    const double rank = rank_of(job, 0);
    if (query_.order == JobOrder::kRecent && !may_keep(rank, job.cluster, job.job)) {
      return;
    }
    if (!query_.user && !query_.search && query_.order != JobOrder::kGpus) {
      keep(std::move(job), rank);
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
      if (index == own_attempt(*job.head, state_of(snapshot_, *job.head, job.running))) {
        latest[at] = decode().attempt.descriptors;
      }
      return true;
    };
    scan_jobs(snapshot_.store, state::kAccounts, unread_.front().cluster, names, take);
    for (std::size_t at = 0; at < names.size(); ++at) {
      overlay(latest[at], unread_[at].head->for_next_attempt);
      if (matches(names[at], latest[at], query_)) {
        const double rank = rank_of(unread_[at], latest[at].gpus.value_or(0));
        keep(std::move(unread_[at]), rank);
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
    return rank_of(job.running != nullptr ? job.running->last_event : job.head->last_event, gpus);
  }

  double rank_of(Time last_event, double gpus) const {
    return query_.order == JobOrder::kRecent ? -to_seconds(last_event.time_since_epoch())
           : query_.order == JobOrder::kGpus ? -gpus
                                             : 0;
  }

  bool may_keep(double rank, state::Name cluster, state::Name job) const {
    return !is_full() || std::tie(rank, cluster, job) < jobs_.rbegin()->first;
  }

  void keep(ListedJob&& job, double rank) {
    if (!may_keep(rank, job.cluster, job.job) ||
        (query_.is_wanted && !query_.is_wanted(job.summary(snapshot_)))) {
      return;
    }
    if (is_full()) {
      jobs_.erase(std::prev(jobs_.end()));
    }
    std::tuple place{rank, job.cluster, job.job};
    jobs_.emplace(std::move(place), std::move(job));
  }

  /// One job beyond the page is kept, to tell whether another page follows.
  bool is_full() const {
    return jobs_.size() > query_.offset && jobs_.size() - query_.offset > query_.limit;
  }

  const state::Snapshot& snapshot_;
  const JobsQuery& query_;
  std::vector<ListedJob> unread_;
  std::map<std::tuple<double, state::Name, std::string>, ListedJob> jobs_;  // By rank, cluster, id.
};

/// Offers a selector one cluster's jobs after `after` that meet the query.
class ClusterLister {
 public:
  ClusterLister(const state::Snapshot& snapshot, const std::string& cluster, std::string after,
                const JobsQuery& query, JobSelector& selector)
      : snapshot_(snapshot),
        cluster_(cluster),
        after_(std::move(after)),
        query_(query),
        selector_(selector),
        finder_(snapshot, cluster) {}

  void list() && {
    const bool may_have_ended = query_.state.value_or(JobState::kEnded) == JobState::kEnded;
    if (may_have_ended && (query_.search || query_.order == JobOrder::kId) && list_heads()) {
      return;
    }
    if (!query_.end_state && query_.state != JobState::kEnded) {
      if (query_.state != JobState::kQueued) {
        list_open();
      }
      if (query_.state.value_or(JobState::kQueued) == JobState::kQueued) {
        list_queued();
      }
    }
    if (may_have_ended && state::is_name(query_.team.value_or(""))) {
      state::visit_job_outlines(
          snapshot_.store, cluster_, query_.team,
          [&](Time time) { return selector_.is_too_old(time); },
          [&](state::Name job, const state::JobOutline& outline) {
            if (job > after_) {
              selector_.offer(cluster_, job, outline);
            }
          });
    }
  }

 private:
  /// Returns whether jobs with later ids may be wanted.
  bool offer(state::Name job, state::JobHead&& head) {
    const RunningAttempt* const running = head.is_running() ? finder_.running(job) : nullptr;
    if (job != after_ && (!query_.state || query_.state == state_of(snapshot_, head, running)) &&
        (!query_.end_state || query_.end_state == head.end_state) &&
        (!query_.team || is_within_team(head.team, *query_.team))) {
      selector_.offer({cluster_, std::string{job}, std::move(head), running});
    }
    return !selector_.is_past(cluster_, job);
  }

  bool offer_named(state::Name job) {
    return offer(job, state::kJobHeads.get(snapshot_.store, cluster_, job).value());
  }

  /// Returns false if it gave up, having moved `after_` past the jobs that it read.
  bool list_heads() {
    std::size_t read = 0;
    bool has_given_up = false;
    state::kJobHeads.scan(snapshot_.store, state::kJobHeads.starting_at(after_, cluster_),
                          [&](state::Name job, state::JobHead&& head) {
                            if (!offer(job, std::move(head))) {
                              return false;
                            }
                            has_given_up =
                                !query_.search && ++read > kMostHeadsPassedOver + selector_.kept();
                            if (has_given_up) {
                              after_ = job;
                            }
                            return !has_given_up;
                          });
    selector_.flush();
    return !has_given_up;
  }

  void list_queued() {
    state::kQueuedJobs.scan_keys(snapshot_.store, state::kQueuedJobs.starting_at(after_, cluster_),
                                 [&](state::Name job) { return offer_named(job); });
    selector_.flush();
  }

  void list_open() {
    std::vector<std::pair<state::Name, Time>> jobs;
    for (const auto& attempt : snapshot_.clusters.at(cluster_).running) {
      if (attempt->job > after_) {
        jobs.emplace_back(attempt->job, attempt->last_event);
      }
    }
    std::ranges::sort(jobs);
    for (const auto& [job, last_event] : jobs) {
      if (!selector_.is_too_old(last_event) && !offer_named(job)) {
        break;
      }
    }
    selector_.flush();
  }

  const state::Snapshot& snapshot_;
  const std::string& cluster_;
  std::string after_;
  const JobsQuery& query_;
  JobSelector& selector_;
  const JobFinder finder_;
};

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
      ClusterLister{snapshot, cluster, cluster == after.cluster ? after.job : "", query, selector}
          .list();
    }
  }
  return selector.page();
}

}  // namespace fleetpulse::answers
