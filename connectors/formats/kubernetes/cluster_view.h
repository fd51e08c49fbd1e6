#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/formats/kubernetes/controllers.h"
#include "connectors/formats/kubernetes/pod_gpus.h"
#include "connectors/formats/output.h"

namespace fleetpulse::formats {

/// Turns Kubernetes objects into events, and remembers what pods need of the others: sizes, labels
/// and times, but never an object itself. A `watch_type` is empty for an object in no watch event.
class ClusterView {
 public:
  /// `has_all_controllers`: every Job that exists is read before its pods.
  explicit ClusterView(bool has_all_controllers = false)
      : has_all_controllers_{has_all_controllers} {}

  /// Reads any object but a pod. Returns the wait of its job, if it is a controller that has one.
  std::optional<ListedJob> read(std::string_view kind, JsonValue object,
                                std::string_view watch_type, Output& output);

  PodGpus gpus_of(JsonValue pod) const { return gpus_of_pod(pod, inventory_); }
  void report_pod(JsonValue pod, PodGpus gpus, std::string_view watch_type, Output& output) const;

  /// The jobs that are suspended, or that Kueue has not admitted.
  std::vector<ListedJob> waits() const;

 private:
  bool has_all_controllers_;
  GpuInventory inventory_;
  std::map<std::string, JobControllers, std::less<>> controllers_;  ///< By job.
};

}  // namespace fleetpulse::formats
