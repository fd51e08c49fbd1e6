#include "answers/share/queue.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "answers/prediction/finish_times.h"
#include "answers/prediction/runtimes.h"
#include "answers/reliability/stragglers.h"
#include "answers/share/books.h"
#include "models/goodput/running_attempt.h"
#include "models/share/advice.h"
#include "state/fold/memo.h"
#include "state/tables/waits.h"

namespace fleetpulse::answers {
namespace {

using goodput::RunningAttempt;
using state::Snapshot;

/// Usage further back than this counts for under 2% of what it did.
constexpr int kHalfLivesRead = 6;

share::Usage recent_usage(const Snapshot& snapshot, const std::string& cluster,
                          const std::vector<WaitingJob>& waiting) {
  share::Usage usage =
      *snapshot.memo->get("usage " + cluster, snapshot, [cluster](const Snapshot& then) {
        const Time from = std::min(then.now - kHalfLivesRead * then.site->share.half_life,
                                   budgets_counted_from(*then.site, then.now));
        return usage_of(then, cluster, {.from = floor_to(from, kHour)});
      });
  add_waits(waiting, *snapshot.site, usage);
  return usage;
}

std::set<std::string> hung_jobs(const Snapshot& snapshot, const std::string& cluster) {
  std::set<std::string> jobs;
  for (Straggler& job :
       find_stragglers(snapshot, {cluster, {}, std::numeric_limits<std::size_t>::max()}).jobs) {
    if (job.trouble == Trouble::kHung) {
      jobs.insert(std::move(job.job));
    }
  }
  return jobs;
}

/// One pool's jobs, as the advice takes them. Their ids are positions in the cluster's lists.
struct PoolJobs {
  std::optional<double> gpus;  ///< In service.
  std::vector<share::Waiting> waiting;
  std::vector<share::Running> running;
};

class ClusterQueue {
 public:
  ClusterQueue(const Snapshot& snapshot, const std::string& cluster)
      : snapshot_(snapshot),
        site_(*snapshot.site),
        cluster_(cluster),
        nodes_(load_nodes(snapshot, cluster)),
        waiting_(waiting_jobs(snapshot, cluster)),
        hung_(hung_jobs(snapshot, cluster)),
        usage_(recent_usage(snapshot, cluster, waiting_)),
        tree_(site_.budgets, cluster, site_.share.default_weight, usage_.teams()) {
    for (const auto& running : snapshot.clusters.at(cluster).running) {
      if (snapshot.now <= running->silent_from(site_.rules) &&
          running->account->attempt.sizes.back().gpus > 0) {
        running_.push_back(running.get());
      }
    }
    std::ranges::sort(running_, {}, &RunningAttempt::job);
    find_pools();
    add_waiting();
    add_running();
    find_standings();
  }

  void advise(std::size_t limit, QueueAdvice& advice);

 private:
  void find_pools();
  PoolJobs& pool_of(const Descriptors& job);
  void add_waiting();
  void add_running();
  void find_standings();
  double gpus_out(const goodput::Attempt& attempt) const;
  Time protected_until(const RunningAttempt& running) const;
  Time unsaved_since(const RunningAttempt& running) const;
  std::vector<share::Start> recent_starts() const;
  void advise_pool(const PoolName& name, const share::Pool& pool, std::size_t limit,
                   QueueAdvice& advice) const;
  void add_drains(std::vector<NodeDrain>& drains) const;

  const Snapshot& snapshot_;
  const Site& site_;
  const std::string& cluster_;
  ClusterNodes nodes_;
  std::vector<WaitingJob> waiting_;
  std::set<std::string> hung_;
  std::vector<const RunningAttempt*> running_;
  share::Usage usage_;
  share::BudgetTree tree_;
  std::map<std::string, PoolJobs> pools_;  // By hardware; or one, with no name.
  std::vector<std::optional<Duration>> expected_runtimes_;
  std::vector<share::Standing> standings_;
};

void ClusterQueue::find_pools() {
  std::map<std::string, double> gpus_up;
  double out_gpus = 0;
  for (const auto& [name, node] : nodes_.nodes) {
    if (node.in_cluster.contains(snapshot_.now)) {
      const double all = node.latest.gpus.value_or(nodes_.gpus_per_node);
      const double out = node.is_out_at(snapshot_.now) ? all : 0;
      gpus_up[node.latest.hardware] += all - out;
      out_gpus += out;
    }
  }
  const auto has_pool = [&](const Descriptors& job) {
    return gpus_up.contains(site_.hardware.canonical(job.hardware));
  };
  if (nodes_.size && gpus_up.size() > 1 && !gpus_up.contains("") && nodes_.unseen == 0 &&
      std::ranges::all_of(waiting_, has_pool, &WaitingJob::descriptors) &&
      std::ranges::all_of(running_, [&](const RunningAttempt* running) {
        return has_pool(running->account->attempt.descriptors);
      })) {
    for (const auto& [hardware, up] : gpus_up) {
      pools_[hardware].gpus = up;
    }
  } else if (nodes_.size) {
    pools_[""].gpus = std::max(nodes_.size->at(snapshot_.now) - out_gpus, 0.);
  } else {
    pools_[""];
  }
}

/// The attempt's GPUs on nodes that are out, which no other job can have after it.
double ClusterQueue::gpus_out(const goodput::Attempt& attempt) const {
  const std::vector<std::string>& names = attempt.placements.back().nodes;
  double out = 0;
  for (const std::string& name : names) {
    if (const auto node = nodes_.nodes.find(name);
        node != nodes_.nodes.end() && node->second.is_out_at(snapshot_.now)) {
      out += std::min(attempt.sizes.back().gpus / static_cast<double>(names.size()),
                      node->second.latest.gpus.value_or(nodes_.gpus_per_node));
    }
  }
  return out;
}

/// A minimum runtime protects work, and a hung job does none.
Time ClusterQueue::protected_until(const RunningAttempt& running) const {
  const goodput::Attempt& attempt = running.account->attempt;
  return std::min(attempt.start + share::min_runtime_of(attempt.descriptors, site_.share),
                  hung_.contains(running.job) ? snapshot_.now : kDistantFuture);
}

PoolJobs& ClusterQueue::pool_of(const Descriptors& job) {
  return pools_.at(pools_.contains("") ? "" : site_.hardware.canonical(job.hardware));
}

void ClusterQueue::add_waiting() {
  if (waiting_.empty()) {
    return;
  }
  const auto predictor = snapshot_.memo->get("finish/runtime", snapshot_, [](const auto& from) {
    return runtime::Predictor::replay(newest_attempts(from, runtime::kMaxAttempts));
  });
  for (const auto& [job, its, since, blocked_by] : waiting_) {
    Duration expected = share::limit_of(its, site_.rules);
    const auto forecast = predictor->predict(cluster_, its, snapshot_.now);
    if (forecast) {
      expected = from_seconds(std::min(forecast->runtime_s.p90, to_seconds(expected)));
    }
    pool_of(its).waiting.push_back({.id = expected_runtimes_.size(),
                                    .team = tree_.place(its.team, snapshot_.now),
                                    .gpus = *its.gpus,
                                    .since = since,
                                    .expected = expected,
                                    .min_runtime = share::min_runtime_of(its, site_.share),
                                    .is_small_debug = share::is_small_debug(its, site_.share),
                                    .is_blocked = !blocked_by.empty()});
    expected_runtimes_.push_back(forecast ? std::optional{expected} : std::nullopt);
  }
}

void ClusterQueue::add_running() {
  std::vector<JobSummary> ends;
  ends.reserve(running_.size());
  for (const RunningAttempt* running : running_) {
    ends.push_back({.cluster = cluster_, .job = running->job, .state = JobState::kRunning});
  }
  if (!waiting_.empty()) {
    add_finish_times(snapshot_, ends);
  }
  for (share::JobId id = 0; id < running_.size(); ++id) {
    const goodput::Attempt& attempt = running_[id]->account->attempt;
    const Descriptors& its = attempt.descriptors;
    const Time limit = attempt.start + share::limit_of(its, site_.rules);
    pool_of(its).running.push_back(
        {.id = id,
         .team = tree_.place(its.team, snapshot_.now),
         .gpus = attempt.sizes.back().gpus,
         .expected_end = ends[id].finish ? std::min(ends[id].finish->p90, limit) : limit,
         .protected_until = protected_until(*running_[id]),
         .unsaved_since = attempt.start,
         .is_small_debug = share::is_small_debug(its, site_.share),
         .gpus_out = gpus_out(attempt)});
  }
}

void ClusterQueue::find_standings() {
  share::Present present{snapshot_.now, 0, std::vector<double>(tree_.size()),
                         std::vector<double>(tree_.size())};
  for (const auto& [hardware, pool] : pools_) {
    double held_gpus = 0;
    double held_value = 0;
    double gpus = pool.gpus.value_or(0);
    for (const share::Running& job : pool.running) {
      const std::string& its = running_[job.id]->account->attempt.descriptors.hardware;
      present.held[job.team] += job.gpus * share::price_of(its, site_);
      held_value += job.gpus * share::price_of(its, site_);
      held_gpus += job.gpus;
      gpus += job.gpus_out;
    }
    for (const share::Waiting& job : pool.waiting) {
      present.awaited[job.team] +=
          job.is_blocked ? 0
                         : job.gpus * share::price_of(waiting_[job.id].descriptors.hardware, site_);
    }
    const double price = held_gpus > 0 ? held_value / held_gpus : share::price_of(hardware, site_);
    present.gpus += std::max(gpus, held_gpus) * price;
  }
  // Weights must still tell in a cluster of unknown size that stands empty.
  present.gpus = present.gpus > 0 ? present.gpus : 1;
  standings_ =
      share::standings_of(usage_.ledger(tree_, site_.share.half_life, {}), std::move(present));
}

Time ClusterQueue::unsaved_since(const RunningAttempt& running) const {
  const goodput::Attempt& attempt = running.account->attempt;
  if (!attempt.has_marks()) {
    return attempt.start;
  }
  Time since = attempt.stretches.back().from;
  read_back_from(snapshot_, cluster_, running.job, snapshot_.now, [&](const JobEvent& event) {
    if (event.type == JobEventType::kCheckpoint) {
      since = std::max(since, event.time);
    }
    return event.time > since;
  });
  return since;
}

std::vector<share::Start> ClusterQueue::recent_starts() const {
  std::vector<share::Start> starts;
  const Time deadline = snapshot_.now - site_.share.max_wait;
  if (!waiting_.empty() && waiting_.front().since <= deadline) {  // Else none can be overdue.
    visit_attempts(snapshot_, cluster_, {.from = deadline}, [&](auto, goodput::Attempt&& attempt) {
      starts.push_back({tree_.place(attempt.descriptors.team, snapshot_.now),
                        attempt.waiting_since.value_or(attempt.start), attempt.start});
    });
    state::visit_waits(
        snapshot_.store, cluster_, {.from = deadline}, [&](state::Name, const goodput::Wait& wait) {
          starts.push_back({tree_.place(wait.descriptors.team, snapshot_.now), wait.from, wait.to});
        });
  }
  return starts;
}

void ClusterQueue::advise(std::size_t limit, QueueAdvice& advice) {
  const std::vector<share::Start> starts = recent_starts();
  for (auto& [hardware, jobs] : pools_) {
    for (share::Running& job : jobs.running) {
      if (job.protected_until <= snapshot_.now && standings_[job.team].is_over_budget) {
        job.unsaved_since = unsaved_since(*running_[job.id]);
      }
    }
    advise_pool({cluster_, hardware},
                {snapshot_.now, jobs.gpus, share::price_of(hardware, site_), jobs.waiting,
                 jobs.running, starts},
                limit, advice);
  }
  add_drains(advice.drains);
  advice.teams_left_out += tree_.teams_left_out();
}

void ClusterQueue::advise_pool(const PoolName& name, const share::Pool& pool, std::size_t limit,
                               QueueAdvice& advice) const {
  PoolSummary& summary = advice.pools.emplace_back(
      PoolSummary{.name = name, .gpus = pool.gpus, .waiting_jobs = std::ssize(pool.waiting)});
  for (const share::Waiting& job : pool.waiting) {
    summary.waiting_gpus += job.gpus;
  }
  for (const share::Running& job : pool.running) {
    summary.held_gpus += job.gpus;
    if (summary.gpus) {
      *summary.gpus += job.gpus_out;
    }
  }

  const auto who = [&](const std::string& job, const Descriptors& its, double gpus) {
    const share::TeamId leaf = tree_.place(its.team, pool.now);
    return AdvisedJob{name, job, its.team, tree_[leaf].path, gpus, standings_[leaf]};
  };
  const share::Terms terms{tree_, standings_, site_.share};
  std::size_t position = 0;
  for (const share::Place& place : share::advise(share::Policy::kFairShare, pool, terms, limit)) {
    const auto& [job, its, since, blocked_by] = waiting_[place.job];
    QueuedJob& queued = advice.jobs.emplace_back(
        QueuedJob{.who = who(job, its, *its.gpus),
                  .position = ++position,
                  .reason = place.reason,
                  .starts_now = pool.gpus || !blocked_by.empty() ? std::optional{place.starts_now}
                                                                 : std::nullopt,
                  .reserved_for = place.reserved_for,
                  .waiting_since = since,
                  .expected_runtime = expected_runtimes_[place.job],
                  .blocked_by = blocked_by});
    for (const share::JobId victim : place.preempts) {
      queued.preempts.push_back(running_[victim]->job);
    }
  }
  for (const share::Running* job : share::preemptible(pool, terms)) {
    const goodput::Attempt& attempt = running_[job->id]->account->attempt;
    advice.preemptible.push_back(
        {who(running_[job->id]->job, attempt.descriptors, job->gpus), job->protected_until,
         share::unsaved_gpu_hours(job->gpus, job->unsaved_since, pool.now), attempt.has_marks()});
  }
}

void ClusterQueue::add_drains(std::vector<NodeDrain>& drains) const {
  std::map<std::string_view, NodeDrain> out;
  for (const auto& [name, node] : nodes_.nodes) {
    if (node.is_out_at(snapshot_.now)) {
      out[name] = {.cluster = cluster_, .node = name, .drain_at = snapshot_.now};
    }
  }
  for (const RunningAttempt* running : running_) {
    const goodput::Attempt& attempt = running->account->attempt;
    const Time free_to_stop =
        std::min(protected_until(*running),
                 attempt.start + share::limit_of(attempt.descriptors, site_.rules));
    for (const std::string& node : attempt.placements.back().nodes) {
      if (const auto drain = out.find(node); drain != out.end()) {
        drain->second.jobs.push_back(running->job);
        drain->second.drain_at = std::max(drain->second.drain_at, free_to_stop);
      }
    }
  }
  for (auto& [name, drain] : out) {
    drains.push_back(std::move(drain));
  }
}

}  // namespace

QueueAdvice advise_queue(const Snapshot& snapshot, const Selection& selection) {
  QueueAdvice advice;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    ClusterQueue{snapshot, cluster}.advise(selection.limit, advice);
  }
  advice.preemptible_count = advice.preemptible.size();
  advice.drain_count = advice.drains.size();
  keep_greatest(advice.jobs, selection.limit,
                [](const QueuedJob& job) { return -static_cast<double>(job.position); });
  keep_greatest(advice.preemptible, selection.limit,
                [](const PreemptibleJob& job) { return -job.unsaved_gpu_hours; });
  keep_greatest(advice.drains, selection.limit, [](const NodeDrain& drain) {
    return std::pair{drain.drain_at, drain.jobs.size()};
  });
  return advice;
}

}  // namespace fleetpulse::answers
