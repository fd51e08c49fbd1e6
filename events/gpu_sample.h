#pragma once

#include <optional>
#include <string>

#include "base/time.h"
#include "events/declaration.h"

namespace fleetpulse {

/// What one GPU was doing at one time. An exporter delivers each metric as a series of its own, so
/// a sample may hold any of the readings, and samples of one GPU and time combine.
struct GpuSample {
  Time time;
  std::string node;
  std::string gpu;
  std::optional<double> util;
  std::optional<double> sm_active;
  std::optional<double> tensor_active;
  std::optional<double> memory_bytes;
  std::optional<double> watts;
  std::optional<double> energy_joules;
  std::string job;
  std::string pod;
  std::string hardware;

  bool has_reading() const {
    return util || sm_active || tensor_active || memory_bytes || watts || energy_joules;
  }

  bool operator==(const GpuSample&) const = default;
};

namespace events {

template <>
inline constexpr auto kDeclarations<GpuSample> = FieldList{
    keyless(0, &GpuSample::time, Merge::kIdentity),
    field(1, "node", &GpuSample::node,
          {.required = "*", .holds = Holds::kNodeName, .merge = Merge::kIdentity}),
    field(2, "gpu", &GpuSample::gpu,
          {.required = "*",
           .holds = Holds::kIdentifier,
           .merge = Merge::kIdentity,
           .about = "Its index on the node. Any other name works, but matches no `gpu_indices`"}),
    field(3, "util", &GpuSample::util,
          {.optional = "*", .most = 1, .about = "The share of time in which a kernel ran"}),
    field(4, "sm_active", &GpuSample::sm_active,
          {.optional = "*", .most = 1, .about = "The share of time that its SMs had work"}),
    field(5, "tensor_active", &GpuSample::tensor_active,
          {.optional = "*", .most = 1, .about = "The share of time that its tensor cores worked"}),
    field(6, "memory_bytes", &GpuSample::memory_bytes,
          {.optional = "*", .most = kMaxGpuMemoryBytes, .about = "In use"}),
    field(7, "watts", &GpuSample::watts, {.optional = "*", .most = kMaxGpuWatts}),
    field(8, "energy_joules", &GpuSample::energy_joules,
          {.optional = "*", .most = kMaxGpuJoules, .about = "A counter, which may reset"}),
    field(9, "job", &GpuSample::job,
          {.optional = "*", .holds = Holds::kIdentifier, .about = "The job that holds the GPU"}),
    field(10, "pod", &GpuSample::pod,
          {.optional = "*", .about = "The pod that holds the GPU, as `pod.started` names it"}),
    field(11, "hardware", &GpuSample::hardware, {.optional = "*"}),
};

}  // namespace events

}  // namespace fleetpulse
