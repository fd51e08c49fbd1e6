#include "answers/jobs/questions.h"
#include "answers/json_values.h"
#include "answers/parameters.h"

namespace fleetpulse::answers {
namespace {

struct ClusterSummary {
  std::string cluster;
  Time first_event;
  Time last_event;
  double mtbi_target_gpu_hours = 0;
};

struct ClustersAnswer {
  std::optional<Time> as_of;
  std::string currency;
  std::vector<ClusterSummary> clusters;
};

ClustersAnswer answer_clusters(const Asking& asking) {
  ClustersAnswer answer{as_of(asking.snapshot), asking.snapshot.site->currency};
  for (const auto& [name, cluster] : asking.snapshot.clusters) {
    answer.clusters.push_back({name, cluster.info.first_time, cluster.info.last_time(),
                               asking.snapshot.site->spec_of(name).mtbi_target_gpu_hours});
  }
  return answer;
}

void describe_cluster_summary(json::Object& out, const ClusterSummary& summary) {
  out.name("Cluster");
  out.field("cluster", summary.cluster);
  out.field("first_event", summary.first_event);
  out.field("last_event", summary.last_event);
  out.field("mtbi_target_gpu_hours", summary.mtbi_target_gpu_hours);
}

void describe_clusters(json::Object& out, const ClustersAnswer& answer) {
  describe_as_of(out, answer.as_of);
  out.field("currency", json::or_null(answer.currency), "Of every price");
  out.field("clusters", answer.clusters, describe_cluster_summary);
}

}  // namespace

Question clusters_question() {
  return {.name = "list_clusters",
          .path = "/v1/clusters",
          .summary = "List clusters, with their targets",
          .answer = {answer_clusters, describe_clusters}};
}

}  // namespace fleetpulse::answers
