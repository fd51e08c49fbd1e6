#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "simulator/job.h"
#include "simulator/random.h"
#include "simulator/site.h"

namespace fleetpulse::simulator {

struct World;

enum class Doing : std::uint8_t { kNothing, kTraining, kLightWork, kSaving, kHanging };

/// What each GPU's exporter would say. It has random draws of its own, so that sampling a fleet
/// changes nothing else that happens in it.
class GpuSampler {
 public:
  GpuSampler(const Options& options, std::size_t nodes);

  /// The lowest GPUs that are free for the job on a node that it has just been given.
  static GpuMask free_gpus(const Node& node, const Job& job);

  /// Decides how an attempt that has just begun will use its GPUs.
  void choose_habit(Job& job);

  /// Emits a sample of every GPU that answers, and books the interval that follows to the truth.
  void sample(World& world);

 private:
  struct Draw {
    double util = 0;
    double tensor_active = 0;
    double power_share = 0;  ///< Of the rated power.
  };

  Draw draw_of(const Job& job, Doing doing, bool is_first_gpu);
  void sample_gpu(World& world, std::size_t node, int gpu);

  Random random_;
  std::vector<double> joules_;  // Each GPU's counter.
};

}  // namespace fleetpulse::simulator
