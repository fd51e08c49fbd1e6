#pragma once

// What the fleet's users run, and how fast it really goes.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "events/descriptors.h"
#include "simulator/random.h"

namespace fleetpulse::simulator {

struct Model {
  std::string name;
  double weight = 0;  ///< Its popularity.
  double params = 0;
  double seq_len = 0;  ///< Positions in a sample: tokens, patches or frames.
  bool counts_tokens = false;
  double memory_bound_share = 0;  ///< Of a step on an H100.
  double cost_per_doubling = 0;   ///< The share of a step that communication adds.
  std::vector<double> affinity;   ///< By hardware: what specifications do not explain.
};

/// What a job does when one of its nodes needs a reset. One that needs repair always requeues it.
enum class Recovery : std::uint8_t {
  kRequeue,
  kRestart,  ///< Keeps its allocation and reloads the checkpoint.
  kLocal,    ///< Trains on without that node's replica.
};

/// A job that is submitted again and again.
struct Workload {
  Model model;
  Descriptors descriptors;  ///< Those that all its jobs share.
  std::int64_t gpus = 1;    ///< Its usual size.
  double efficiency = 1;    ///< Of its code, against others with this model.
  double gpu_util = 0;
  Duration length{0};               ///< Of a typical job, or run.
  Duration checkpoint_interval{0};  ///< Zero for never.
  Duration checkpoint_cost{0};
  Duration evaluation_interval{0};  ///< Zero for never.
  Recovery recovery = Recovery::kRequeue;
  bool pretraining = false;
  bool reports = true;   ///< Whether it sends trainer events.
  bool chained = false;  ///< Whether its runs go on in a new job after a timeout or hang.
  bool preemptible = false;

  /// Whether its weights and optimiser state fit. `type` is an index into `hardware()`.
  bool fits(std::size_t type, std::int64_t job_gpus) const;
  /// The true time of a step, before any noise. A minute at most.
  double step_seconds(std::size_t type, std::int64_t job_gpus) const;
  /// In the workload's unit per second.
  double work_per_step() const;
};

/// Everyday workloads, over hundreds of models of which the top 100 make up about 78%.
std::vector<Workload> make_workloads(Random& random, std::size_t count);

/// A language model to match an allocation of `gpus` of hardware `type`.
Workload make_pretraining(Random& random, std::size_t number, std::size_t type, std::int64_t gpus);

}  // namespace fleetpulse::simulator
