#include "answers/jobs/page.h"

#include "answers/parameters.h"

namespace fleetpulse::answers {
namespace {

std::string answer_clusters(const Asking& asking) {
  const auto& specs = asking.snapshot.site->clusters;
  std::vector<ClusterSummary> summaries;
  for (const auto& [name, cluster] : asking.snapshot.clusters) {
    const auto spec = specs.find(name);
    summaries.push_back({.cluster = name,
                         .first_event = cluster.info.first_time,
                         .last_event = cluster.info.last_time(),
                         .mtbi_target_gpu_hours = spec != specs.end()
                                                      ? spec->second.mtbi_target_gpu_hours
                                                      : ClusterSpec{}.mtbi_target_gpu_hours});
  }
  return clusters_json(asking.snapshot.now, summaries);
}

std::string answer_timeline(const Asking& asking) {
  const std::string cluster = known_cluster(asking).value_or("");
  const std::string job = asking.parameters.text("job").value_or("");
  const auto [from, to] = bounds(asking);
  const auto timeline = job_timeline(asking.snapshot, cluster, job,
                                     {from.value_or(kDistantPast), to.value_or(kDistantFuture)});
  if (!timeline) {
    throw http::Problem(http::kNotFound, no_such_job(job, cluster), "job");
  }
  return timeline_json(*timeline);
}

}  // namespace

std::vector<Question> about_page() {
  return {{.name = "list_clusters",
           .path = "/v1/clusters",
           .summary = "List clusters, with their targets",
           .answer = answer_clusters},
          {.name = "get_timeline",
           .path = "/v1/timelines/{cluster}/{job}",
           .summary = "Show a job's ledger over time, and its checkpoints",
           .parameters = {kFrom, {"to", "TIME", "Where it ends"}},
           .answer = answer_timeline}};
}

}  // namespace fleetpulse::answers
