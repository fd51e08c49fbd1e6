#include "connectors/formats/kubernetes/nodes.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "connectors/formats/kubernetes/gpu_resources.h"
#include "connectors/formats/kubernetes/pod_runs.h"
#include "connectors/formats/scan.h"

namespace fleetpulse::formats {
namespace {

constexpr auto kRemovalTaints =
    names("ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption");

/// A node that an autoscaler takes away stops being ready, but has not failed.
bool is_being_removed(JsonValue node) {
  return node["metadata"]["deletionTimestamp"] ||
         std::ranges::any_of(node["spec"]["taints"].elements(), [](JsonValue taint) {
           return is_one_of(taint["key"].text(), kRemovalTaints);
         });
}

}  // namespace

void report_kubernetes_node(JsonValue node, Output& output) {
  const JsonValue labels = node["metadata"]["labels"];
  GpuLabels gpu_labels;
  gpu_labels.read(labels);
  std::optional<Rejection> failure;
  // `allocatable` would leave out the GPUs that are unhealthy for now.
  const GpuAmount capacity =
      requested_gpus(node["status"]["capacity"], "capacity", gpu_labels, failure);
  // GPUs that are given out by resource claims are in no capacity.
  const double gpus =
      capacity.count > 0 ? capacity.count : labels["nvidia.com/gpu.count"].number().value_or(0);
  const JsonValue ready = condition_of(node, "Ready");
  if (failure) {
    output.reject(*failure);
    return;
  }
  if (!ready || (gpus <= 0 && capacity.unsized.empty() && gpu_labels.product.empty())) {
    output.skip(ready ? SkipReason::kNoGpus : SkipReason::kUnrelatedRecord);
    return;
  }

  // A saved list is dated by its content, so that importing it again gives the same events.
  const std::optional<Time> changed = pod_time(ready["lastTransitionTime"]);
  const std::optional<Time> stated = std::max(changed, pod_time(ready["lastHeartbeatTime"]));
  Time time = output.options().is_saved && stated ? *stated : output.time_seen();
  NodeState state = NodeState::kUp;
  std::string reason;
  if (is_being_removed(node)) {
    state = NodeState::kDrained;
    reason = "being removed";
  } else if (ready["status"].text() != "True") {
    state = NodeState::kDown;
    reason = reason_in(ready);
    time = changed.value_or(time);
  } else if (node["spec"]["unschedulable"].boolean() == true) {
    state = NodeState::kDrained;
    reason = "cordoned";
  }
  output.emit(Draft{"node.state", time}
                  .text(Field::kNode, node["metadata"]["name"].text())
                  .text(Field::kState, name_of(state))
                  .text(Field::kReason, reason)
                  .number(Field::kGpus, gpus > 0 ? std::optional{gpus} : std::nullopt)
                  .text(Field::kHardware, gpu_labels.product)
                  .text(Field::kDriver, labels["nvidia.com/cuda.driver-version.full"].text()));
}

}  // namespace fleetpulse::formats
