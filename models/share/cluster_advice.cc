#include "models/share/cluster_advice.h"

#include <algorithm>
#include <utility>

#include "models/share/advice.h"

namespace fleetpulse::share {
namespace {

class ClusterAdviser {
 public:
  ClusterAdviser(const ClusterState& cluster, const Ledger& ledger, const Site& site)
      : cluster_(cluster), site_(site), tree_(ledger.tree()), now_(cluster.now) {
    find_pools();
    add_waiting();
    add_running();
    statuses_ = find_statuses(ledger);
  }

  void advise(std::size_t limit, QueueAdvice& advice);

 private:
  void find_pools();
  Pool& pool_of(const Descriptors& job) {
    return pools_.at(pools_.contains("") ? "" : site_.hardware.canonical(job.hardware));
  }
  std::optional<Duration> predicted_runtime(const ClusterState::Pending& job) const;
  /// Running jobs are numbered first and waiting ones after them, since a job that is started
  /// joins the running ones under its own id.
  const ClusterState::Pending& waiting_job(JobId id) const {
    return cluster_.waiting[id - cluster_.running.size()];
  }
  const std::string& job_name(JobId id) const {
    return id < cluster_.running.size() ? cluster_.running[id].job : waiting_job(id).job;
  }
  double price_now(std::string_view hardware) const {
    return price_of(hardware, site_, cluster_.name, now_);
  }
  double gpus_out(const goodput::Attempt& attempt) const;
  Time protected_until(const ClusterState::Allocated& job) const;
  void add_waiting();
  void add_running();
  std::vector<TeamStatus> find_statuses(const Ledger& ledger) const;
  void advise_pool(const PoolName& name, const Pool& pool, std::size_t limit,
                   QueueAdvice& advice) const;
  void add_drains(std::vector<NodeDrain>& drains) const;

  const ClusterState& cluster_;
  const Site& site_;
  const BudgetTree& tree_;
  Time now_;
  // By hardware; a single pool has an empty name.
  std::map<std::string, Pool> pools_;
  std::vector<TeamStatus> statuses_;
};

void ClusterAdviser::find_pools() {
  const std::map<std::string, double> gpus_up = gpus_by_hardware(cluster_);
  double out_gpus = 0;
  for (const auto& [name, node] : cluster_.nodes) {
    out_gpus += node.is_in_cluster && node.is_out ? node.gpus : 0;
  }
  const auto has_pool = [&](const Descriptors& job) {
    return gpus_up.contains(site_.hardware.canonical(job.hardware));
  };
  if (!cluster_.gpus) {
    pools_[""];
  } else if (gpus_up.size() > 1 &&
             std::ranges::all_of(cluster_.waiting, has_pool, &WaitingJob::descriptors) &&
             std::ranges::all_of(cluster_.running, [&](const ClusterState::Allocated& job) {
               return has_pool(job.attempt->descriptors);
             })) {
    for (const auto& [hardware, up] : gpus_up) {
      pools_[hardware].gpus = up;
    }
  } else {
    pools_[""].gpus = std::max(*cluster_.gpus - out_gpus, 0.);
  }
}

std::optional<Duration> ClusterAdviser::predicted_runtime(const ClusterState::Pending& job) const {
  if (!job.predicted_runtime_s) {
    return std::nullopt;
  }
  return within_limit(*job.predicted_runtime_s, job.descriptors, site_.rules);
}

/// The attempt's GPUs on nodes that are out of service. Its end frees none of those.
double ClusterAdviser::gpus_out(const goodput::Attempt& attempt) const {
  const std::vector<std::string>& names = attempt.placements.back().nodes;
  double out = 0;
  for (const std::string& name : names) {
    if (const auto node = cluster_.nodes.find(name);
        node != cluster_.nodes.end() && node->second.is_out) {
      out += std::min(attempt.sizes.back().gpus / static_cast<double>(names.size()),
                      node->second.gpus);
    }
  }
  return out;
}

/// A hung job loses its protection, since a minimum runtime is there to let a job get work done.
Time ClusterAdviser::protected_until(const ClusterState::Allocated& job) const {
  return std::min(job.attempt->start + min_runtime_of(job.attempt->descriptors, site_.share),
                  job.is_hung ? now_ : kDistantFuture);
}

void ClusterAdviser::add_waiting() {
  JobId id{cluster_.running.size()};
  for (const ClusterState::Pending& job : cluster_.waiting) {
    const Descriptors& its = job.descriptors;
    pool_of(its).waiting.push_back(
        {.id = id++,
         .team = tree_.place(its.team, now_),
         .gpus = *its.gpus,
         .since = job.since,
         .expected = predicted_runtime(job).value_or(limit_of(its, site_.rules)),
         .min_runtime = min_runtime_of(its, site_.share),
         .is_small_debug = is_small_debug(its, site_.share),
         .is_blocked = !job.blocked_by.empty()});
  }
}

void ClusterAdviser::add_running() {
  for (JobId id{0}; id < cluster_.running.size(); ++id) {
    const ClusterState::Allocated& job = cluster_.running[id];
    const goodput::Attempt& attempt = *job.attempt;
    const Descriptors& its = attempt.descriptors;
    const Time limit = attempt.start + limit_of(its, site_.rules);
    pool_of(its).running.push_back(
        {.id = id,
         .team = tree_.place(its.team, now_),
         .gpus = attempt.sizes.back().gpus,
         .expected_end = std::min(job.predicted_end.value_or(limit), limit),
         .protected_until = protected_until(job),
         .unsaved_since = attempt.start,
         .is_small_debug = is_small_debug(its, site_.share),
         .gpus_out = gpus_out(attempt)});
  }
}

std::vector<TeamStatus> ClusterAdviser::find_statuses(const Ledger& ledger) const {
  CurrentDemand current{now_, 0, std::vector<double>(tree_.size()),
                        std::vector<double>(tree_.size())};
  for (const auto& [hardware, pool] : pools_) {
    double held_gpus = 0;
    double held_value = 0;
    double gpus = pool.gpus.value_or(0);
    for (const RunningJob& job : pool.running) {
      const std::string& its = cluster_.running[job.id].attempt->descriptors.hardware;
      current.held[job.team] += job.gpus * price_now(its);
      held_value += job.gpus * price_now(its);
      held_gpus += job.gpus;
      gpus += job.gpus_out;
    }
    for (const PendingJob& job : pool.waiting) {
      current.pending[job.team] +=
          job.is_blocked ? 0 : job.gpus * price_now(waiting_job(job.id).descriptors.hardware);
    }
    const double price = held_gpus > 0 ? held_value / held_gpus : price_now(hardware);
    current.gpus += std::max(gpus, held_gpus) * price;
  }
  // An empty cluster of unknown size gets one GPU, so that weights still order its teams.
  current.gpus = current.gpus > 0 ? current.gpus : 1;
  return team_statuses(ledger, std::move(current));
}

void ClusterAdviser::advise(std::size_t limit, QueueAdvice& advice) {
  for (auto& [hardware, pool] : pools_) {
    pool.now = now_;
    pool.price = price_now(hardware);
    pool.recent_departures = cluster_.recent_departures;
    for (RunningJob& job : pool.running) {
      if (is_preemptible(job, statuses_, now_)) {
        job.unsaved_since = cluster_.last_saved(cluster_.running[job.id]);
      }
    }
    advise_pool({cluster_.name, hardware}, pool, limit, advice);
  }
  add_drains(advice.drains);
  advice.teams_left_out += tree_.teams_left_out();
}

void ClusterAdviser::advise_pool(const PoolName& name, const Pool& pool, std::size_t limit,
                                 QueueAdvice& advice) const {
  PoolSummary& summary = advice.pools.emplace_back(
      PoolSummary{.name = name, .gpus = pool.gpus, .waiting_jobs = std::ssize(pool.waiting)});
  for (const PendingJob& job : pool.waiting) {
    summary.waiting_gpus += job.gpus;
  }
  for (const RunningJob& job : pool.running) {
    summary.held_gpus += job.gpus;
    if (summary.gpus) {
      *summary.gpus += job.gpus_out;
    }
  }

  const auto subject = [&](const std::string& job, const Descriptors& its, double gpus) {
    const TeamId leaf = tree_.place(its.team, pool.now);
    return AdvisedJob{name, job, its.team, tree_[leaf].path, gpus, statuses_[leaf]};
  };
  const SchedulingContext context{tree_, statuses_, site_.share};
  std::size_t position = 0;
  for (const Decision& decision : share::advise(Policy::kFairShare, pool, context, limit)) {
    const ClusterState::Pending& job = waiting_job(decision.job);
    QueuedJob& queued = advice.jobs.emplace_back(QueuedJob{
        .subject = subject(job.job, job.descriptors, *job.descriptors.gpus),
        .position = ++position,
        .reason = decision.reason,
        .starts_now = pool.gpus || !job.blocked_by.empty() ? std::optional{decision.starts_now}
                                                           : std::nullopt,
        .reserved_for = decision.reserved_for,
        .waiting_since = job.since,
        .expected_runtime = predicted_runtime(job),
        .blocked_by = job.blocked_by});
    for (const JobId victim : decision.preempts) {
      queued.preempts.push_back(job_name(victim));
    }
  }
  for (const RunningJob* job : preemptible(pool, context)) {
    const goodput::Attempt& attempt = *cluster_.running[job->id].attempt;
    advice.preemptible.push_back(
        {subject(cluster_.running[job->id].job, attempt.descriptors, job->gpus),
         job->protected_until, unsaved_gpu_hours(job->gpus, job->unsaved_since, pool.now),
         attempt.has_marks()});
  }
}

void ClusterAdviser::add_drains(std::vector<NodeDrain>& drains) const {
  std::map<std::string_view, std::size_t> positions;
  for (const auto& [name, node] : cluster_.nodes) {
    if (node.is_out) {
      positions[name] = drains.size();
      drains.push_back({.cluster = cluster_.name, .node = name, .drain_at = now_});
    }
  }
  for (const ClusterState::Allocated& job : cluster_.running) {
    const goodput::Attempt& attempt = *job.attempt;
    const Time free_to_stop =
        std::min(protected_until(job), attempt.start + limit_of(attempt.descriptors, site_.rules));
    for (const std::string& node : attempt.placements.back().nodes) {
      if (const auto found = positions.find(node); found != positions.end()) {
        NodeDrain& drain = drains[found->second];
        drain.jobs.push_back(job.job);
        drain.drain_at = std::max(drain.drain_at, free_to_stop);
      }
    }
  }
}

}  // namespace

std::map<std::string, double> gpus_by_hardware(const ClusterState& cluster) {
  std::map<std::string, double> gpus;
  for (const auto& [name, node] : cluster.nodes) {
    if (node.is_in_cluster) {
      gpus[node.hardware] += node.is_out ? 0 : node.gpus;
    }
  }
  if (!cluster.gpus || !cluster.lists_every_node || gpus.contains("")) {
    gpus.clear();
  }
  return gpus;
}

void advise_cluster(const ClusterState& cluster, const Ledger& ledger, const Site& site,
                    std::size_t limit, QueueAdvice& advice) {
  ClusterAdviser{cluster, ledger, site}.advise(limit, advice);
}

}  // namespace fleetpulse::share
