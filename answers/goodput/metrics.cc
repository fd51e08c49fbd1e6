#include "answers/goodput/metrics.h"

#include <map>
#include <optional>
#include <string>

#include "models/reliability/mtbi.h"

namespace fleetpulse::metrics {
namespace {

constexpr Metric kGpuSeconds{"gpu_seconds", "Allocated GPU time in the window, by where it went."};
constexpr Metric kQueued{"queued_gpu_seconds", "GPU time that jobs waited for in the window."};
constexpr Metric kGpusAllocated{"gpus_allocated", "GPUs held by running attempts."};
constexpr Metric kAttemptsOpen{"attempts_open", "Attempts that have not ended: running or silent."};
constexpr Metric kGoodput{"goodput_ratio", "Productive share of the GPU time that was reported."};
constexpr Metric kClusterGoodput{"cluster_goodput_ratio",
                                 "Productive share of the cluster's GPU time that was reported."};
constexpr Metric kGoodputTarget{"goodput_target_ratio", "The goodput that the class should reach."};
constexpr Metric kCoverage{"goodput_coverage_ratio",
                           "Share of allocated GPU time for which progress was reported."};
constexpr Metric kEstimated{"cluster_goodput_estimated_ratio",
                            "An estimate of goodput that also covers unreported GPU time."};
constexpr Metric kInterruptions{"interruptions", "Unplanned stops of jobs in the window."};

struct MtbiMetrics {
  Metric value;
  Metric low;
  Metric high;
};
constexpr MtbiMetrics kMtbi{
    {"mtbi_gpu_seconds", "Mean GPU time between interruptions."},
    {"mtbi_low_gpu_seconds", "Lower end of the 95% interval of the MTBI."},
    {"mtbi_high_gpu_seconds", "Upper end of the 95% interval of the MTBI."}};
constexpr MtbiMetrics kClusterMtbi{
    {"cluster_mtbi_gpu_seconds", "Mean GPU time between interruptions, over the cluster."},
    {"cluster_mtbi_low_gpu_seconds", "Lower end of the 95% interval of the cluster's MTBI."},
    {"cluster_mtbi_high_gpu_seconds", "Upper end of the 95% interval of the cluster's MTBI."}};

std::optional<double> in_seconds(std::optional<double> hours) {
  return hours ? std::optional(*hours * to_seconds(kHour)) : std::nullopt;
}

void add_mtbi(const MtbiMetrics& metrics, const Labels& labels, const goodput::Totals& totals,
              Families& families) {
  const auto add_scope = [&](std::string_view scope, std::int64_t interruptions) {
    const auto mtbi = reliability::mtbi(goodput::to_gpu_hours(totals.allocated), interruptions);
    const Labels scoped = labels.with("scope", scope);
    families.add(metrics.value, scoped, in_seconds(mtbi.gpu_hours));
    families.add(metrics.low, scoped, in_seconds(mtbi.low_gpu_hours));
    families.add(metrics.high, scoped, in_seconds(mtbi.high_gpu_hours));
  };
  add_scope("all", totals.interruptions());
  add_scope("infrastructure", totals.infrastructure_interruptions);
}

void add_buckets(const Labels& labels, const goodput::Totals& totals, Families& families) {
  for (const goodput::Bucket bucket : all_values<goodput::Bucket>()) {
    families.add(kGpuSeconds, labels.with("bucket", name_of(bucket)),
                 in_seconds(goodput::to_gpu_hours(totals.buckets[bucket])));
  }
  families.add(kQueued, labels, in_seconds(goodput::to_gpu_hours(totals.queued)));
}

void add_hardware(const Labels& labels, const goodput::Totals& totals, Families& families) {
  families.add(kGoodput, labels, totals.goodput());
  for (const reliability::Cause cause : all_values<reliability::Cause>()) {
    families.add(kInterruptions, labels.with("cause", name_of(cause)),
                 totals.interruptions_by_cause[cause]);
  }
  add_mtbi(kMtbi, labels, totals, families);
}

void add_window(const Labels& labels, const answers::WindowFigures& window, Families& families) {
  std::map<std::string, goodput::Totals> by_hardware;
  for (const auto& [key, totals] : window.totals) {
    add_buckets(labels.with("hardware", key.first).with("class", key.second), totals, families);
    by_hardware[key.first] += totals;
  }
  goodput::Totals whole;
  for (const auto& [hardware, totals] : by_hardware) {
    add_hardware(labels.with("hardware", hardware), totals, families);
    whole += totals;
  }
  families.add(kClusterGoodput, labels, whole.goodput());
  families.add(kCoverage, labels, whole.coverage());
  families.add(kEstimated, labels, whole.estimated_goodput());
  add_mtbi(kClusterMtbi, labels, whole, families);
}

}  // namespace

void add_goodput(const Labels& cluster, const answers::ClusterFigures& figures,
                 Families& families) {
  for (std::size_t index = 0; index < answers::kWindows.size(); ++index) {
    add_window(cluster.with("window", answers::kWindows[index].name), figures.windows[index],
               families);
  }
  // Hardware that ran lately and is idle now stands at 0 rather than vanishing.
  std::map<std::string, double> allocated = figures.gpus_allocated;
  for (const auto& [key, totals] : figures.windows.back().totals) {
    allocated.try_emplace(key.first, 0);
  }
  for (const auto& [hardware, gpus] : allocated) {
    families.add(kGpusAllocated, cluster.with("hardware", hardware), gpus);
  }
  families.add(kAttemptsOpen, cluster.with("state", "running"), figures.attempts_running);
  families.add(kAttemptsOpen, cluster.with("state", "silent"), figures.attempts_silent);
}

void add_goodput_targets(const Site& site, Families& families) {
  for (const auto& [job_class, target] : site.goodput_targets) {
    families.add(kGoodputTarget, Labels{}.with("class", job_class), target);
  }
}

}  // namespace fleetpulse::metrics
