#include "connectors/formats/kubernetes/pod_labels.h"

namespace fleetpulse::formats {

std::string job_of_pod(std::string_view name_space, std::string_view pod, JsonValue labels) {
  const JsonValue owner =
      labels.first_of({"jobset.sigs.k8s.io/jobset-name", "training.kubeflow.org/job-name",
                       "batch.kubernetes.io/job-name", "job-name"});
  const std::string_view name = owner.text().empty() ? pod : owner.text();
  if (name.empty()) {
    return {};
  }
  return std::string{name_space.empty() ? "default" : name_space}.append("/").append(name);
}

}  // namespace fleetpulse::formats
