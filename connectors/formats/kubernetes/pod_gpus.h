#pragma once

// How many GPUs a pod holds, whole or in part.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/kubernetes/gpu_resources.h"

namespace fleetpulse::formats {

/// The nodes and resource claims seen so far in an input, which size the pods that use them.
struct GpuInventory {
  std::map<std::string, GpuLabels, std::less<>> nodes;
  std::map<std::string, GpuAmount> claims;  ///< Claims and claim templates, by `object_key`.

  /// Returns false unless `kind` is Node, ResourceClaim or ResourceClaimTemplate.
  bool add(std::string_view kind, JsonValue object);
};

/// `KIND NAMESPACE/NAME`, which is unique in a cluster.
std::string object_key(std::string_view kind, JsonValue object);

struct PodGpus {
  GpuAmount amount;
  std::string hardware;
  std::string_view main_container;  ///< The first of the containers with the most GPUs.
  /// For a pod with no other GPUs, the keys of a claim and its template, if neither is known.
  std::vector<std::string> missing_claims;
  std::string missing_node;  ///< The key of the pod's node, if it has one that is not known.
  std::string untracked;     ///< A resource that may be an accelerator, and is not counted.
  std::optional<Rejection> failure;

  bool has_any() const { return amount.count > 0 || !amount.unsized.empty(); }
};

/// Adds up containers, sidecars and init containers as the scheduler does. `pod` may be a template,
/// which has its controller's `name_space`.
PodGpus gpus_of_pod(JsonValue pod, const GpuInventory& inventory, std::string_view name_space = {});

}  // namespace fleetpulse::formats
