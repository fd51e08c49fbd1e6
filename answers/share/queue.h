#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "answers/selection.h"
#include "models/share/pool.h"

namespace fleetpulse::answers {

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

/// Who a job is, and where its team stands.
struct AdvisedJob {
  PoolName pool;
  std::string job;
  std::string team;
  std::string budget;  ///< The leaf of the tree that it counts under.
  double gpus = 0;
  share::Standing standing;
};

struct QueuedJob {
  AdvisedJob who;
  std::size_t position = 0;  ///< In its pool, from 1.
  share::Reason reason{};
  std::optional<bool> starts_now;  ///< Absent where the size of the pool is not known.
  std::vector<std::string> preempts;
  std::optional<Time> reserved_for;
  Time waiting_since;
  std::optional<Duration> expected_runtime;
  std::string blocked_by;
};

struct PreemptibleJob {
  AdvisedJob who;
  Time protected_until;
  double unsaved_gpu_hours = 0;
  bool reports_steps = false;  ///< If not, all of its work is taken to be unsaved.
};

/// A node that is broken or drained.
struct NodeDrain {
  std::string cluster;
  std::string node;
  std::vector<std::string> jobs;
  Time drain_at;  ///< When its last job that is not hung can be stopped; or now.
};

/// Each list but `pools` is cut at the limit.
struct QueueAdvice {
  std::vector<PoolSummary> pools;
  std::vector<QueuedJob> jobs;  ///< By position, so that every pool's first jobs are there.
  std::vector<PreemptibleJob> preemptible;  ///< Least unsaved work first.
  std::vector<NodeDrain> drains;            ///< Latest first.
  std::size_t preemptible_count = 0;        ///< These two are from before the cut.
  std::size_t drain_count = 0;
  std::size_t teams_left_out = 0;  ///< The smallest, which count under a default.
};

/// The selection's range is not used. Not for use inside an answer that the snapshot's memo keeps.
QueueAdvice advise_queue(const state::Snapshot& snapshot, const Selection& selection);

}  // namespace fleetpulse::answers
