#pragma once

// How many GPUs the resources of device plugins and GPU-sharing schedulers stand for.

#include <optional>
#include <string>
#include <string_view>

#include "base/enum_names.h"
#include "connectors/formats/json/value.h"
#include "events/rejection.h"

namespace fleetpulse::formats {

/// The labels that give a node's type of GPU.
inline constexpr auto kGpuTypeLabels =
    names("nvidia.com/gpu.product", "cloud.google.com/gke-accelerator");

/// What labels say of a node's GPUs. A pod's `nodeSelector` uses the same ones.
struct GpuLabels {
  std::string product;
  std::string partition;           ///< GKE's MIG profile.
  std::optional<double> replicas;  ///< Among how many pods each GPU is time-sliced.
  std::optional<double> memory_mib;

  /// Overwrites the members that `labels` gives, and keeps the others.
  void read(JsonValue labels);
  bool is_time_sliced() const { return product.ends_with("-SHARED") || replicas > 1; }
  /// Under MIG's single strategy, the fraction of a GPU that one `nvidia.com/gpu` stands for.
  std::optional<double> instance() const;
};

struct GpuAmount {
  double count = 0;
  std::string unsized;  ///< The name of a share whose size is not known, and is not in `count`.
};

/// The GPUs that `quantities` asks for on `node`. `field` says which object that is: a container's
/// `limits` or `requests`, or a pod's `annotations`. A bad quantity sets `failure`.
GpuAmount requested_gpus(JsonValue quantities, std::string_view field, const GpuLabels& node,
                         std::optional<Rejection>& failure);

/// The last resource in `limits` that may be an accelerator, or empty.
std::string_view possible_accelerator_in(JsonValue limits);

}  // namespace fleetpulse::formats
