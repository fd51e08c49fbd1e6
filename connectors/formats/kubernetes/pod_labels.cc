#include "connectors/formats/kubernetes/pod_labels.h"

#include <fmt/format.h>

#include "base/enum_names.h"

namespace fleetpulse::formats {
namespace {

/// A LeaderWorkerSet runs several jobs, which its group index tells apart.
constexpr std::string_view kLeaderWorkerSet = "leaderworkerset.sigs.k8s.io/name";
constexpr std::string_view kGroupIndex = "leaderworkerset.sigs.k8s.io/group-index";

/// The labels and annotations that controllers give to all the pods of one job. A pod's first match
/// wins, so owners come before the objects that they create, and gangs last.
constexpr auto kJobLabels =
    names("jobset.sigs.k8s.io/jobset-name", "training.kubeflow.org/job-name", kLeaderWorkerSet,
          "ray.io/cluster", "volcano.sh/job-name", "batch.kubernetes.io/job-name", "job-name",
          "pytorch-job-name", "mpi-job-name", "spark-app-selector", "skypilot-cluster-name",
          "skypilot-cluster", "tf-job-name", "mpi_job_name", "kueue.x-k8s.io/pod-group-name",
          "scheduling.x-k8s.io/pod-group", "pod-group.scheduling.sigs.k8s.io",
          "gang.scheduling.koordinator.sh/name", "scheduling.k8s.io/group-name",
          "scheduling.volcano.sh/group-name", "pod-group-name", "yunikorn.apache.org/app-id",
          "applicationId");

/// Volcano and KAI generate a group for each pod that has none, and YuniKorn one per namespace.
bool is_generated(std::string_view group, std::string_view pod) {
  return group.starts_with("podgroup-") || group.starts_with(fmt::format("pg-{}-", pod)) ||
         (group.starts_with("yunikorn-") && group.ends_with("-autogen"));
}

std::string owner_of(std::string_view pod, JsonValue labels, JsonValue annotations) {
  for (const std::string_view key : kJobLabels) {
    const std::string name = (labels[key] ? labels : annotations)[key].scalar();
    if (!name.empty() && !is_generated(name, pod)) {
      const std::string index = key == kLeaderWorkerSet ? labels[kGroupIndex].scalar() : "";
      return index.empty() ? name : fmt::format("{}-{}", name, index);
    }
  }
  return {};
}

std::string first_label(JsonValue metadata, std::string_view name_space,
                        const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    const JsonValue labels = metadata["labels"];
    std::string value = key == "metadata.namespace"
                            ? std::string{name_space}
                            : (labels[key] ? labels : metadata["annotations"])[key].scalar();
    if (!value.empty()) {
      return value;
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

std::string job_of_pod(JsonValue pod) {
  const JsonValue metadata = pod["metadata"];
  return job_of_pod(metadata["namespace"].text(), metadata["name"].text(), metadata["labels"],
                    metadata["annotations"]);
}

void Ownership::fill_from(const Ownership& other) {
  for (const auto member :
       {&Ownership::team, &Ownership::user, &Ownership::queue, &Ownership::name_space}) {
    if ((this->*member).empty()) {
      this->*member = other.*member;
    }
  }
}

std::string_view Ownership::team_or_default() const {
  if (!team.empty()) {
    return team;
  }
  return queue.empty() ? name_space : queue;
}

Ownership ownership_of(JsonValue metadata, std::string_view name_space,
                       const SourceSettings& source) {
  return {.team = first_label(metadata, name_space, source.team_labels),
          .user = first_label(metadata, name_space, source.user_labels),
          .queue = metadata["labels"]
                       .first_of({"kueue.x-k8s.io/queue-name", "kueue.x-k8s.io/local-queue-name"})
                       .scalar(),
          .name_space = std::string{name_space}};
}

std::string qualified_name(std::string_view name_space, std::string_view name) {
  return fmt::format("{}/{}", name_space.empty() ? "default" : name_space, name);
}

}  // namespace fleetpulse::formats
