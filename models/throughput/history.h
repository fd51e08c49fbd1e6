#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "models/prediction/training_summary.h"
#include "models/throughput/setup.h"

namespace fleetpulse::throughput {

/// One measurement of a setup: of its speed, or only of whether it fits in memory.
struct Run {
  std::shared_ptr<const Setup> setup;
  Time time;
  double log_rate = 0;
  Key job = 0;  ///< The key of the cluster and job.
  bool running = false;
  bool has_rate = true;
  bool out_of_memory = false;       ///< GPU memory, not host memory.
  std::optional<double> cap_watts;  ///< No part of the setup, whose runs under all caps are one.
  std::optional<double> gpu_watts;
};

/// `sample` must name its hardware.
Run make_run(const Sample& sample, const HardwareCatalog& catalog, bool running = false);

/// The runs that have a rate in `unit`.
std::vector<Run> runs_in_unit(std::span<const Run> runs, std::string_view unit);

/// Whether `runs[index]` ran out of GPU memory, and no later run has fitted with as little memory
/// to spare. `runs` are one workload's, oldest first.
bool is_unresolved_oom(std::span<const Run> runs, std::size_t index);

/// The latest runs of the workloads that ran most recently. Not thread-safe.
class History {
 public:
  static constexpr std::size_t kMaxRunsPerWorkload = 128;
  static constexpr std::size_t kMaxRuns = 400'000;
  static constexpr std::size_t kMaxWorkloads = 50'000;

  /// A finished run replaces one of the same job and time. A running job's rate replaces the job's
  /// earlier rate, and gives way to the attempt's final one, whichever arrives first. Of a setup's
  /// runs without a rate only the latest is kept, so that a crash loop pushes nothing out.
  void add(Run run);

  /// Oldest first.
  std::vector<Run> runs_of(Key workload) const;

  const prediction::HardwareNames& hardware() const { return hardware_; }

 private:
  using Runs = std::vector<Run>;

  void remove(Key identity);
  void trim(Key workload, Key setup);
  void forget_idle_workloads();

  absl::flat_hash_map<Key, Runs> by_workload_;
  absl::flat_hash_map<Key, Key> workload_by_identity_;  ///< A revision may change the workload.
  prediction::HardwareNames hardware_;
};

}  // namespace fleetpulse::throughput
