#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "connectors/collectors/collector.h"

namespace fleetpulse::collectors {

/// What Slurm printed or answered. A part that was not asked for is empty.
struct SlurmTexts {
  std::string nodes;
  std::string queue;
  std::string accounting;
};

struct SlurmCluster {
  std::string name;
  std::string warning;  ///< About a setting of Slurm's that hides jobs or GPUs.
};

/// One way to ask Slurm. A call that fails, or whose answer makes no sense, throws.
class SlurmSource {
 public:
  virtual ~SlurmSource() = default;

  virtual SlurmCluster cluster() = 0;
  /// How many records slurmctld has yet to hand to slurmdbd.
  virtual std::int64_t unsent_records() = 0;

  virtual std::string nodes() = 0;
  virtual std::string queue() = 0;
  /// Every attempt that was eligible or running at some time in `window`, with its own times.
  virtual std::string accounting(TimeRange window) = 0;
  virtual void decode(const SlurmTexts& texts, Time polled, const formats::DecodeOptions& options,
                      formats::EventSink& sink) = 0;

  /// Adds `gpu_indices` to these starts of running jobs, unless the queue gave them already.
  virtual void add_gpu_indices(std::span<JobMessage* const> /*starts*/) {}
};

std::unique_ptr<SlurmSource> slurm_commands(const Context& context);
std::unique_ptr<SlurmSource> slurm_rest_api(const Context& context);

}  // namespace fleetpulse::collectors
