#include "answers/share/queue.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "answers/prediction/finish_times.h"
#include "answers/prediction/shared_models.h"
#include "answers/reliability/stragglers.h"
#include "answers/share/cluster_history.h"
#include "models/goodput/running_attempt.h"
#include "models/share/period.h"
#include "state/fold/memo.h"
#include "state/tables/waits.h"

namespace fleetpulse::answers {
namespace {

using share::ClusterState;
using state::Snapshot;

/// Older usage has decayed to under 2% of its weight, and is not read.
constexpr int kHalfLivesRead = 6;

share::Usage recent_usage(const Snapshot& snapshot, const std::string& cluster,
                          const std::vector<share::WaitingJob>& waiting) {
  share::Usage usage =
      *snapshot.memo->get("usage " + cluster, snapshot, [cluster](const Snapshot& then) {
        const Time from = std::min(then.now - kHalfLivesRead * then.site->share.half_life,
                                   share::earliest_period_start(*then.site, then.now));
        return usage_of(then, cluster, {.from = floor_to(from, kHour)});
      });
  usage.add_waits(waiting, *snapshot.site, cluster);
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

void add_nodes(const Snapshot& snapshot, ClusterState& cluster) {
  const reliability::ClusterNodes nodes = load_nodes_since(snapshot, cluster.name, snapshot.now);
  if (nodes.size) {
    cluster.gpus = nodes.size->at(snapshot.now);
  }
  cluster.lists_every_node = nodes.unseen == 0;
  for (const auto& [name, node] : nodes.nodes) {
    cluster.nodes[name] = {node.latest.hardware, node.latest.gpus.value_or(nodes.gpus_per_node),
                           node.in_cluster.contains(snapshot.now), node.is_out_at(snapshot.now),
                           node.latest.rack};
  }
}

void add_running_jobs(const Snapshot& snapshot, const std::set<std::string>& hung,
                      ClusterState& cluster) {
  for (const auto& running : snapshot.clusters.at(cluster.name).running) {
    const goodput::Attempt& attempt = running->account->attempt;
    if (snapshot.now <= running->silent_from(snapshot.site->rules) &&
        attempt.sizes.back().gpus > 0) {
      cluster.running.push_back({running->job, &attempt, hung.contains(running->job)});
    }
  }
  std::ranges::sort(cluster.running, {}, &ClusterState::Allocated::job);
}

void add_predicted_ends(const Snapshot& snapshot, Time Finish::* quantile, ClusterState& cluster) {
  std::vector<JobSummary> jobs;
  jobs.reserve(cluster.running.size());
  for (const ClusterState::Allocated& running : cluster.running) {
    jobs.push_back({.cluster = cluster.name, .job = running.job, .state = JobState::kRunning});
  }
  add_finish_times(snapshot, jobs);
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    if (jobs[index].finish) {
      cluster.running[index].predicted_end = (*jobs[index].finish).*quantile;
    }
  }
}

void add_waiting_jobs(const Snapshot& snapshot, std::vector<share::WaitingJob> waiting,
                      ClusterState& cluster) {
  const auto shared = shared_runtime_predictor(snapshot);
  for (share::WaitingJob& job : waiting) {
    const auto forecast = shared->predictor.predict(cluster.name, job.descriptors, snapshot.now);
    cluster.waiting.push_back(
        {std::move(job), forecast ? std::optional<double>{forecast->runtime_s.p90} : std::nullopt});
  }
}

void add_recent_departures(const Snapshot& snapshot, const share::BudgetTree& tree,
                           ClusterState& cluster) {
  const TimeRange recent{.from = snapshot.now - snapshot.site->share.max_wait};
  if (cluster.waiting.front().since > recent.from) {
    return;  // No job has waited long enough to be overdue.
  }
  const auto add = [&](const Descriptors& job, Time waited_since, Time time) {
    cluster.recent_departures.push_back({tree.place(job.team, snapshot.now), waited_since, time});
  };
  visit_attempts(snapshot, cluster.name, recent, [&](auto, goodput::Attempt&& attempt) {
    add(attempt.descriptors, attempt.waiting_since.value_or(attempt.start), attempt.start);
  });
  state::visit_waits(
      snapshot.store, cluster.name, recent,
      [&](state::Name, const goodput::Wait& wait) { add(wait.descriptors, wait.from, wait.to); });
}

/// The job's last checkpoint since it last began or resumed training, or else that moment.
Time last_saved(const Snapshot& snapshot, const std::string& cluster,
                const ClusterState::Allocated& running) {
  const goodput::Attempt& attempt = *running.attempt;
  if (!attempt.has_marks()) {
    return attempt.start;
  }
  Time since = attempt.stretches.back().from;
  read_back_from(snapshot, cluster, running.job, snapshot.now, [&](const JobEvent& event) {
    if (event.type == JobEventType::kCheckpoint) {
      since = std::max(since, event.time);
    }
    return event.time > since;
  });
  return since;
}

void add_advice(const Snapshot& snapshot, const std::string& name, std::size_t limit,
                QueueAdvice& advice) {
  const Site& site = *snapshot.site;
  std::vector waiting = waiting_jobs(snapshot, name);
  const share::Usage usage = recent_usage(snapshot, name, waiting);
  const share::BudgetTree tree{site.budgets, name, site.share.default_weight, usage.teams()};

  ClusterState cluster{.name = name, .now = snapshot.now};
  cluster.last_saved = [&](const ClusterState::Allocated& job) {
    return last_saved(snapshot, name, job);
  };
  add_nodes(snapshot, cluster);
  add_running_jobs(snapshot, hung_jobs(snapshot, name), cluster);
  if (!waiting.empty()) {  // Predictions are costly, and matter only to waiting jobs.
    add_waiting_jobs(snapshot, std::move(waiting), cluster);
    add_predicted_ends(snapshot, &Finish::p90, cluster);
    add_recent_departures(snapshot, tree, cluster);
  }
  share::advise_cluster(cluster, usage.ledger(tree, site.share.half_life, {}), site, limit, advice);
}

}  // namespace

ClusterState cluster_with_nodes(const Snapshot& snapshot, const std::string& name) {
  ClusterState cluster{.name = name, .now = snapshot.now};
  add_nodes(snapshot, cluster);
  return cluster;
}

void add_jobs_with_median_ends(const Snapshot& snapshot, ClusterState& cluster) {
  add_running_jobs(snapshot, {}, cluster);
  add_predicted_ends(snapshot, &Finish::p50, cluster);
  for (share::WaitingJob& job : waiting_jobs(snapshot, cluster.name)) {
    cluster.waiting.push_back({std::move(job), std::nullopt});
  }
}

QueueAdvice advise_queue(const Snapshot& snapshot, const Selection& selection) {
  QueueAdvice advice;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    add_advice(snapshot, cluster, selection.limit, advice);
  }
  advice.preemptible_count = advice.preemptible.size();
  advice.drain_count = advice.drains.size();
  keep_greatest(advice.jobs, selection.limit,
                [](const share::QueuedJob& job) { return -static_cast<double>(job.position); });
  keep_greatest(advice.preemptible, selection.limit,
                [](const share::PreemptibleJob& job) { return -job.unsaved_gpu_hours; });
  keep_greatest(advice.drains, selection.limit, [](const share::NodeDrain& drain) {
    return std::pair{drain.drain_at, drain.jobs.size()};
  });
  return advice;
}

}  // namespace fleetpulse::answers
