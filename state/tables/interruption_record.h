#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "models/goodput/interruptions.h"
#include "models/goodput/totals.h"

namespace fleetpulse::state {

/// One interruption with its cost, and enough of its attempt that no question need load the job.
struct InterruptionRecord {
  /// The failure of a job on more nodes than this says little about any one of them.
  static constexpr std::size_t kMaxNodes = 4;

  goodput::Interruption interruption;
  goodput::Labels labels;
  double gpus = 0;  ///< Held when it was interrupted.
  double size_band = 0;
  Time attempt_start;
  std::string named_node;          ///< The node that the job's own event says failed.
  std::vector<std::string> nodes;  ///< The job's nodes, or none if over kMaxNodes.
  bool is_costed = false;          ///< The job's trainer reports progress, so `cost` is measured.
  EnumMap<goodput::Bucket, goodput::GpuTime> cost;
  std::optional<Duration> time_to_resume;

  bool operator==(const InterruptionRecord&) const = default;
};

}  // namespace fleetpulse::state
