#include "daemon/metrics/subjects.h"

namespace fleetpulse::metrics {
namespace {

constexpr Metric kMtbiTarget{"mtbi_target_gpu_seconds",
                             "The infrastructure MTBI that the cluster should reach."};

}  // namespace

void add_reliability(const Cluster& cluster, Families& families) {
  const auto& specs = cluster.snapshot.site->clusters;
  const auto spec = specs.find(cluster.name);
  const double target_gpu_hours = spec == specs.end() ? ClusterSpec{}.mtbi_target_gpu_hours
                                                      : spec->second.mtbi_target_gpu_hours;
  families.add(kMtbiTarget, cluster.labels, target_gpu_hours * to_seconds(kHour));
}

}  // namespace fleetpulse::metrics
