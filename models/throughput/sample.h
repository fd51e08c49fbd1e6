#pragma once

#include <optional>
#include <string>

#include "base/time.h"
#include "events/descriptors.h"
#include "events/job_event.h"

namespace fleetpulse::throughput {

/// How one attempt ran: a row that the predictor learns from, and is scored on.
struct Sample {
  std::string cluster;
  std::string job;
  Time time;  ///< When the attempt ended.
  /// As reported, so aliases and defaults are not applied. Has `gpus`, and never `nodes`.
  Descriptors descriptors;
  /// The whole job's steady work per second, in `descriptors.unit`; 0 if it could not be told.
  double throughput = 0;
  Duration waited{0};  ///< From its submission to its start.
  Duration ran{0};
  EndState state = EndState::kUnknown;  ///< kUnknown while the attempt runs.
  bool out_of_gpu_memory = false;       ///< The state `oom` alone is about the host's memory.
  std::optional<double> gpu_watts;      ///< The mean draw for each GPU.

  Time submitted() const { return time - ran - waited; }
  double gpu_hours() const { return descriptors.gpus.value_or(0) * to_seconds(ran) / 3600; }

  /// Whether the sample shows a job's speed on some hardware, or whether the job fits in memory.
  bool is_informative() const {
    const bool fitted = state == EndState::kCompleted && !descriptors.workload.empty();
    return !descriptors.hardware.empty() && (throughput > 0 || out_of_gpu_memory || fitted);
  }

  bool operator==(const Sample&) const = default;
};

}  // namespace fleetpulse::throughput
