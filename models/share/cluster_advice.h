#pragma once

// Advice for a real cluster: its nodes are divided into pools, advice.h is applied to each, and the
// result is put in terms of job and node names.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/goodput/attempt.h"
#include "models/share/pool.h"
#include "models/share/usage.h"

namespace fleetpulse::share {

/// A cluster at one instant.
struct ClusterState {
  struct Node {
    std::string hardware;  ///< Canonical. Empty if unknown.
    double gpus = 0;
    bool is_in_cluster = true;  ///< It has been added and not removed.
    bool is_out = false;        ///< Broken or drained.
    std::string rack;
  };
  struct Pending : WaitingJob {
    std::optional<double> predicted_runtime_s;  ///< The P90.
  };
  struct Allocated {
    std::string job;
    const goodput::Attempt* attempt = nullptr;
    bool is_hung = false;
    std::optional<Time> predicted_end;  ///< For advice, the P90.
  };

  std::string name;
  Time now;
  std::optional<double> gpus;  ///< In service or not. Absent if unknown.
  std::map<std::string, Node> nodes;
  bool lists_every_node = false;
  std::vector<Pending> waiting;  ///< Oldest first.
  std::vector<Allocated> running;
  std::vector<Departure> recent_departures;  ///< As in Pool.
  /// When a job last saved its work. Called only for preemptible jobs, since it reads events.
  std::function<Time(const Allocated&)> last_saved;
};

/// The GPUs in service of each hardware type. Empty unless the cluster's size is known, and every
/// node is listed with its type.
std::map<std::string, double> gpus_by_hardware(const ClusterState& cluster);

/// The GPUs that a job can run on: one hardware type where the nodes say which they have and every
/// job says which it wants, and otherwise the whole cluster.
struct PoolName {
  std::string cluster;
  std::string hardware;
};

struct PoolSummary {
  PoolName name;
  std::optional<double> gpus;  ///< In service, or still held by a job.
  double held_gpus = 0;
  std::int64_t waiting_jobs = 0;
  double waiting_gpus = 0;
};

/// A job, with its team's status.
struct AdvisedJob {
  PoolName pool;
  std::string job;
  std::string team;
  std::string budget;  ///< The leaf of the tree that it counts under.
  double gpus = 0;
  TeamStatus status;
};

struct QueuedJob {
  AdvisedJob subject;
  std::size_t position = 0;  ///< In its pool, from 1.
  Reason reason{};
  std::optional<bool> starts_now;  ///< Absent where the size of the pool is not known.
  std::vector<std::string> preempts;
  std::optional<Time> reserved_for;
  Time waiting_since;
  std::optional<Duration> expected_runtime;
  std::string blocked_by;
};

struct PreemptibleJob {
  AdvisedJob subject;
  Time protected_until;
  double unsaved_gpu_hours = 0;
  bool reports_steps = false;  ///< Without steps, all of its work counts as unsaved.
};

/// A node that is broken or drained.
struct NodeDrain {
  std::string cluster;
  std::string node;
  std::vector<std::string> jobs;
  Time drain_at;  ///< When the last of its jobs may be stopped, or now.
};

struct QueueAdvice {
  std::vector<PoolSummary> pools;
  std::vector<QueuedJob> jobs;
  std::vector<PreemptibleJob> preemptible;
  std::vector<NodeDrain> drains;
  std::size_t teams_left_out = 0;  ///< See BudgetTree::teams_left_out.
};

/// Appends the advice for one cluster. Each pool lists the jobs that should start now, and then
/// others until there are `limit`.
void advise_cluster(const ClusterState& cluster, const Ledger& ledger, const Site& site,
                    std::size_t limit, QueueAdvice& advice);

}  // namespace fleetpulse::share
