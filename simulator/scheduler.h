#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "simulator/job.h"
#include "simulator/world.h"

namespace fleetpulse::simulator {

/// Submits jobs, queues them for their pool, and decides what follows each attempt.
///
/// Users keep each pool's demand near its capacity, above it by day and below it by night.
/// Pretraining goes first and preempts anything else. Other jobs start in order as they fit, and
/// one of normal priority that has waited an hour preempts those of low priority.
class Scheduler {
 public:
  explicit Scheduler(World& world);

  /// One scheduling cycle of a pool.
  void schedule(std::size_t pool);
  void wake_job(const Alarm& alarm);
  /// Ends a running job's attempt now.
  void end_attempt(Job& job, const Ending& ending);

  bool has_jobs() const { return jobs_.size() > free_slots_.size(); }

 private:
  struct Queue {
    std::vector<const Workload*> regulars;  ///< The everyday workloads that use this pool.
    std::vector<const Workload*> idle_pretraining;
    std::vector<Job*> pretraining;
    std::vector<Job*> everyday;
    std::int64_t largest_everyday_gpus = 0;
    std::int64_t demand_gpus = 0;  ///< Running and waiting.
    std::size_t running_pretraining_nodes = 0;
    std::size_t eviction_cursor = 0;
    Time no_eviction_before = kDistantPast;
  };

  void plan_pretraining(std::size_t pool);
  void admit(std::size_t pool);
  void create_job(const Workload& workload, std::size_t pool, std::int64_t gpus);
  void submit(Job& job);
  void enqueue(Job& job);
  void retire(Job& job);

  bool start_pretraining(std::size_t pool);
  void start_everyday(std::size_t pool);
  bool try_start(Job& job);
  bool evict_for(const Job& job);

  World& world_;
  const std::vector<Workload> workloads_;
  std::deque<Workload> pretraining_;
  std::vector<Queue> queues_;  ///< By pool.
  std::deque<Job> jobs_;       ///< By slot.
  std::vector<std::size_t> free_slots_;
  std::int64_t submissions_ = 0;
};

}  // namespace fleetpulse::simulator
