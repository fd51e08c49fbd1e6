#include "connectors/formats/kubernetes/pod_labels.h"

#include <absl/strings/str_cat.h>

#include <array>

namespace fleetpulse::formats {
namespace {

/// A label or annotation that a controller gives to all the pods of one job.
struct JobMark {
  std::string_view name_key;
  std::string_view index_key;  ///< Where one object runs several jobs, tells them apart.
};

/// The first that a pod has wins, so owners come before what they create, and gangs last.
constexpr std::array<JobMark, 23> kJobMarks{{
    {"jobset.sigs.k8s.io/jobset-name"},
    {"training.kubeflow.org/job-name"},
    {"leaderworkerset.sigs.k8s.io/name", "leaderworkerset.sigs.k8s.io/group-index"},
    {"ray.io/cluster"},
    {"volcano.sh/job-name"},
    {"batch.kubernetes.io/job-name"},
    {"job-name"},
    {"pytorch-job-name"},
    {"mpi-job-name"},
    {"spark-app-selector"},
    {"skypilot-cluster-name"},
    {"skypilot-cluster"},
    {"tf-job-name"},
    {"mpi_job_name"},
    {"kueue.x-k8s.io/pod-group-name"},
    {"scheduling.x-k8s.io/pod-group"},
    {"pod-group.scheduling.sigs.k8s.io"},
    {"gang.scheduling.koordinator.sh/name"},
    {"scheduling.k8s.io/group-name"},
    {"scheduling.volcano.sh/group-name"},
    {"pod-group-name"},
    {"yunikorn.apache.org/app-id"},
    {"applicationId"},
}};

/// For a pod that is in no group, Volcano and KAI make one up, and YuniKorn has one a namespace.
bool is_generated(std::string_view group, std::string_view pod) {
  return group.starts_with("podgroup-") ||
         group.starts_with(std::string{"pg-"}.append(pod).append("-")) ||
         (group.starts_with("yunikorn-") && group.ends_with("-autogen"));
}

std::string owner_of(std::string_view pod, JsonValue labels, JsonValue annotations) {
  for (const auto& [name_key, index_key] : kJobMarks) {
    const std::string name = (labels[name_key] ? labels : annotations)[name_key].scalar();
    if (!name.empty() && !is_generated(name, pod)) {
      const std::string index = index_key.empty() ? "" : labels[index_key].scalar();
      return index.empty() ? name : absl::StrCat(name, "-", index);
    }
  }
  return {};
}

}  // namespace

std::string job_of_pod(std::string_view name_space, std::string_view pod, JsonValue labels,
                       JsonValue annotations) {
  const std::string owner = owner_of(pod, labels, annotations);
  return owner.empty() && pod.empty() ? ""
                                      : qualified_name(name_space, owner.empty() ? pod : owner);
}

std::string qualified_name(std::string_view name_space, std::string_view name) {
  return std::string{name_space.empty() ? "default" : name_space}.append("/").append(name);
}

}  // namespace fleetpulse::formats
