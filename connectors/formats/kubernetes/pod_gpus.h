#pragma once

// How many GPUs a pod holds, whole or in part.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/json/value.h"
#include "events/rejection.h"

namespace fleetpulse::formats {

/// What labels say of a node's GPUs. A pod's `nodeSelector` uses the same ones.
struct GpuLabels {
  std::string product;
  std::string partition;           ///< GKE's MIG profile.
  std::optional<double> replicas;  ///< Among how many pods each GPU is time-sliced.
  std::optional<double> memory_mib;

  /// Takes from `labels` whatever they have.
  void read(JsonValue labels);
  bool is_time_sliced() const { return product.ends_with("-SHARED") || replicas > 1; }
  /// Under MIG's single strategy, the part of a GPU that goes by the name of a whole one.
  std::optional<double> instance() const;
};

struct GpuAmount {
  double count = 0;
  std::string unsized;  ///< The name of a share whose size is not known, and is not in `count`.
};

/// What the other objects of an input say that pods do not.
struct GpuInventory {
  std::map<std::string, GpuLabels, std::less<>> nodes;
  std::map<std::string, GpuAmount> claims;  ///< And their templates, by `claim_key`.

  /// Returns false unless `object` is a Node, a ResourceClaim or a ResourceClaimTemplate.
  bool add(JsonValue object);
};

/// Tells a Node, a ResourceClaim or a ResourceClaimTemplate from all others.
std::string claim_key(JsonValue object);

struct PodGpus {
  GpuAmount amount;
  std::string hardware;
  std::string_view main_container;  ///< The first of those with the most GPUs.
  /// For a pod with no other GPUs, the keys of a claim and its template, if neither is known.
  std::vector<std::string> missing_claims;
  std::string missing_node;  ///< The key of the pod's node, if it has one that is not known.
  std::string untracked;     ///< A resource that may be an accelerator, and is not counted.
  std::optional<Rejection> failure;

  bool has_any() const { return amount.count > 0 || !amount.unsized.empty(); }
};

/// Adds up containers, sidecars and init containers as the scheduler does.
PodGpus gpus_of_pod(JsonValue pod, const GpuInventory& inventory);

}  // namespace fleetpulse::formats
