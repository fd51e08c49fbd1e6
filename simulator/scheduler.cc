#include "simulator/scheduler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "simulator/trainer.h"

namespace fleetpulse::simulator {
namespace {

using std::chrono::seconds;

constexpr std::size_t kLargestJobNodes = 4096;
constexpr Duration kMinRuntime = 10 * kMinute;
constexpr Duration kPatience = kHour;
constexpr Duration kEvictionBackoff = 5 * kMinute;

std::size_t workload_count(const Options& options) {
  return static_cast<std::size_t>(std::clamp<std::int64_t>(options.gpus / 4, 600, 20'000));
}

/// Demand over capacity for everyday jobs: 0.95 at midnight UTC, rising to 1.25 at noon.
double demand_ratio(Time now) {
  const double day = to_seconds(now - floor_to(now, kDay)) / to_seconds(kDay);
  return 1.25 - 0.6 * std::abs(day - 0.5);
}

bool may_preempt(const Job& job, const Job& victim, Time now) {
  const bool outranks =
      job.workload->pretraining ? !victim.workload->pretraining : victim.workload->preemptible;
  return outranks && victim.can_be_stopped() && now - victim.attempt.started >= kMinRuntime;
}

std::shared_ptr<Descriptors> describe(const Job& job) {
  auto descriptors = std::make_shared<Descriptors>(job.workload->descriptors);
  descriptors->hardware = hardware()[job.pool].name;
  descriptors->gpus = static_cast<double>(job.gpus);
  descriptors->run = job.run;
  descriptors->total_steps = static_cast<double>(job.total_steps);
  descriptors->time_limit_s = to_seconds(job.time_limit);
  descriptors->min_runtime_s = to_seconds(kMinRuntime);
  return descriptors;
}

}  // namespace

Scheduler::Scheduler(World& world)
    : world_(world),
      workloads_(make_workloads(world.random, workload_count(world.options))),
      queues_(world.site.pools.size()) {
  // A workload sticks to about eight hardware types.
  const double loyalty = 8 / static_cast<double>(queues_.size());
  for (std::size_t pool = 0; pool < queues_.size(); ++pool) {
    plan_pretraining(pool);
    Queue& queue = queues_[pool];
    const Pool& machines = world_.site.pools[pool];
    queue.largest_everyday_gpus =
        static_cast<std::int64_t>(machines.node_count - machines.pretraining_nodes) * kGpusPerNode /
        2;
    for (const Workload& workload : workloads_) {
      if (workload.gpus <= queue.largest_everyday_gpus && workload.fits(pool, workload.gpus) &&
          world_.random.chance(loyalty)) {
        queue.regulars.push_back(&workload);
      }
    }
    world_.after(world_.random.between(seconds{1}, seconds{30}), Task::kSchedule, pool);
  }
}

/// Fills the pool's reservation with runs whose sizes are powers of two, largest first.
void Scheduler::plan_pretraining(std::size_t pool) {
  std::size_t& reserved = world_.site.pools[pool].pretraining_nodes;
  const std::size_t smallest = std::clamp<std::size_t>(reserved / 16, 2, kLargestJobNodes);
  std::size_t left = reserved;
  while (left >= smallest) {
    const std::size_t nodes = std::min(std::bit_floor(left), kLargestJobNodes);
    const std::int64_t gpus = static_cast<std::int64_t>(nodes) * kGpusPerNode;
    pretraining_.push_back(make_pretraining(world_.random, pretraining_.size(), pool, gpus));
    queues_[pool].idle_pretraining.push_back(&pretraining_.back());
    left -= nodes;
  }
  reserved -= left;
}

void Scheduler::schedule(std::size_t pool) {
  if (!world_.draining) {
    admit(pool);
  }
  if (start_pretraining(pool)) {
    start_everyday(pool);
  }
  if (!world_.draining || queues_[pool].demand_gpus > 0) {
    world_.after(world_.random.between(seconds{10}, seconds{30}), Task::kSchedule, pool);
  }
}

void Scheduler::wake_job(const Alarm& alarm) {
  Job& job = jobs_[alarm.subject];
  if (job.alarm != alarm.serial) {
    return;
  }
  if (const std::optional<Ending> ending = Trainer(world_, job).wake()) {
    end_attempt(job, *ending);
  }
}

void Scheduler::end_attempt(Job& job, const Ending& ending) {
  Trainer(world_, job).stop(ending);
  world_.site.release(job.attempt.nodes, job.gpus, &job);
  if (ending.state != EndState::kCompleted) {
    for (const std::size_t node : job.attempt.nodes) {
      world_.site.nodes[node].no_fault_before = world_.now + kBlameMargin;
    }
  }
  const Workload& workload = *job.workload;
  if (workload.pretraining) {
    queues_[job.pool].running_pretraining_nodes -= job.attempt.nodes.size();
  }

  const EndState state = ending.state;
  const bool blameless = state == EndState::kNodeFail || state == EndState::kPreempted ||
                         state == EndState::kMaintenance;
  const bool stuck =
      state == EndState::kTimeout || (state == EndState::kCancelled && !ending.cause.empty());
  if (blameless ||
      (state == EndState::kFailed && (workload.pretraining || world_.random.chance(0.3)))) {
    enqueue(job);
  } else if (stuck && workload.chained && !world_.draining) {
    job.account.change_job();
    submit(job);
  } else {
    retire(job);
  }
}

void Scheduler::admit(std::size_t pool) {
  Queue& queue = queues_[pool];
  for (const Workload* workload : std::exchange(queue.idle_pretraining, {})) {
    create_job(*workload, pool, workload->gpus);
  }
  const Pool& machines = world_.site.pools[pool];
  const auto reserved = static_cast<double>(machines.pretraining_nodes);
  const double shared = static_cast<double>(machines.node_count) - reserved;
  const double wanted_gpus = (reserved + shared * demand_ratio(world_.now)) * kGpusPerNode;
  while (static_cast<double>(queue.demand_gpus) < wanted_gpus && !queue.regulars.empty()) {
    const Workload& workload = *world_.random.pick(queue.regulars);
    // Some jobs try half or twice the usual size.
    constexpr std::array<std::int64_t, 8> kHalves{1, 2, 2, 2, 2, 2, 2, 4};
    const std::int64_t gpus = workload.gpus * world_.random.pick(kHalves) / 2;
    const bool possible = gpus <= queue.largest_everyday_gpus && workload.fits(pool, gpus);
    create_job(workload, pool, possible ? gpus : workload.gpus);
  }
}

void Scheduler::create_job(const Workload& workload, std::size_t pool, std::int64_t gpus) {
  if (free_slots_.empty()) {
    free_slots_.push_back(jobs_.size());
    jobs_.emplace_back();
  }
  const std::size_t slot = free_slots_.back();
  free_slots_.pop_back();

  const double scale = world_.options.job_length_scale;
  const double length_s = to_seconds(workload.length) * scale * world_.random.spread(0.3);
  // People pad their estimates, and mostly by too much.
  const double limit_s = workload.pretraining ? to_seconds(2 * kDay) * scale
                                              : length_s * 2.2 * world_.random.spread(0.5);
  const Duration limit_step = workload.chained ? 2 * kHour : 15 * kMinute;
  Job& job = jobs_[slot];
  job = {.slot = slot,
         .run = workload.chained ? "run-" + std::to_string(submissions_ + 1) : "",
         .workload = &workload,
         .pool = pool,
         .gpus = gpus,
         .total_steps = 1 + std::llround(length_s / workload.step_seconds(pool, gpus)),
         .time_limit = (from_seconds(limit_s) / limit_step + 1) * limit_step};
  queues_[pool].demand_gpus += gpus;
  submit(job);
}

void Scheduler::submit(Job& job) {
  job.id = std::to_string(++submissions_);
  Trainer(world_, job).emit({.type = JobEventType::kSubmitted, .descriptors = describe(job)});
  enqueue(job);
}

void Scheduler::enqueue(Job& job) {
  job.waiting_since = world_.now;
  Queue& queue = queues_[job.pool];
  (job.workload->pretraining ? queue.pretraining : queue.everyday).push_back(&job);
}

void Scheduler::retire(Job& job) {
  Queue& queue = queues_[job.pool];
  queue.demand_gpus -= job.gpus;
  if (job.workload->pretraining) {
    queue.idle_pretraining.push_back(job.workload);
  }
  free_slots_.push_back(job.slot);
}

/// Returns false while the pool's empty nodes are being kept for a job that needs more.
bool Scheduler::start_pretraining(std::size_t pool) {
  Queue& queue = queues_[pool];
  bool holding = false;
  for (Job* job : std::exchange(queue.pretraining, {})) {
    const bool enough_nodes = queue.running_pretraining_nodes + nodes_for(job->gpus) <=
                              world_.site.pools[pool].nodes_in_service;
    if (enough_nodes && (try_start(*job) || (evict_for(*job) && try_start(*job)))) {
      queue.running_pretraining_nodes += nodes_for(job->gpus);
    } else {
      queue.pretraining.push_back(job);
      holding = holding || enough_nodes;
    }
  }
  return !holding;
}

void Scheduler::start_everyday(std::size_t pool) {
  Queue& queue = queues_[pool];
  std::vector<Job*> waiting;
  for (Job* job : std::exchange(queue.everyday, {})) {
    if (try_start(*job)) {
      continue;
    }
    const bool overdue = !job->workload->preemptible && job->gpus >= kGpusPerNode &&
                         world_.now - job->waiting_since >= kPatience;
    if (overdue && world_.now >= queue.no_eviction_before) {
      if (evict_for(*job) && try_start(*job)) {
        continue;
      }
      queue.no_eviction_before = world_.now + kEvictionBackoff;
    }
    waiting.push_back(job);
  }
  // The job goes ahead of the jobs that it has just preempted.
  queue.everyday.insert(queue.everyday.begin(), waiting.begin(), waiting.end());
}

bool Scheduler::try_start(Job& job) {
  // A cycle passes between a job's submission or end and its start.
  if (job.waiting_since == world_.now) {
    return false;
  }
  std::vector<std::size_t> nodes = world_.site.allocate(job.pool, job.gpus, &job);
  if (nodes.empty()) {
    return false;
  }
  std::shared_ptr<Descriptors> descriptors = describe(job);
  for (const std::size_t node : nodes) {
    descriptors->nodes.push_back(world_.site.nodes[node].name);
  }
  const GpuMask gpus = GpuSampler::free_gpus(world_.site.nodes[nodes.front()], job);
  if (world_.options.sample_interval > Duration::zero() && job.gpus % kGpusPerNode != 0) {
    descriptors->gpu_indices = format_gpu_indices({{"", gpus}});
  }
  Trainer trainer(world_, job);
  trainer.emit({.type = JobEventType::kStarted, .descriptors = std::move(descriptors)});
  trainer.start(std::move(nodes));
  job.attempt.gpus = gpus;
  world_.sampler.choose_habit(job);
  return true;
}

/// Empties enough nodes for `job`, or preempts nothing and returns false.
bool Scheduler::evict_for(const Job& job) {
  const Pool& pool = world_.site.pools[job.pool];
  const std::size_t needed = nodes_for(job.gpus);
  std::size_t& cursor = queues_[job.pool].eviction_cursor;
  const auto is_victim = [&](const Job* other) { return may_preempt(job, *other, world_.now); };

  std::vector<const Node*> chosen;
  for (std::size_t seen = 0; pool.empty_nodes() + chosen.size() < needed; ++seen) {
    if (seen == pool.node_count) {
      return false;
    }
    cursor = (cursor + 1) % pool.node_count;
    const Node& node = world_.site.nodes[pool.first_node + cursor];
    if (node.in_service && !node.jobs.empty() && std::ranges::all_of(node.jobs, is_victim)) {
      chosen.push_back(&node);
    }
  }
  for (const Node* node : chosen) {
    while (!node->jobs.empty() && pool.empty_nodes() < needed) {
      end_attempt(*node->jobs.back(), {EndState::kPreempted});
    }
  }
  return true;
}

}  // namespace fleetpulse::simulator
