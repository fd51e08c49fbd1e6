#include "answers/metrics/fleet.h"

#include <algorithm>
#include <vector>

#include "answers/metrics/label_limits.h"
#include "answers/metrics/subjects.h"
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
constexpr Metric kFaults{"faults_total", "Distinct faults learned of since the daemon started."};
constexpr Metric kLastFatalFault{"last_fatal_fault_timestamp_seconds",
                                 "Event time at which the newest fatal fault began."};
constexpr Metric kAttemptsEnded{"attempts_ended_total",
                                "Ends of attempts learned of since the daemon started."};
constexpr Metric kLastEvent{"last_event_timestamp_seconds", "Time of the feed's newest event."};
constexpr Metric kFeedStopped{"feed_stopped",
                              "1 while a cluster's jobs, polls and meters are all silent."};
constexpr Metric kFolded{"label_values_folded",
                         "Values past the label's limit, which are shown together as (other)."};
constexpr Metric kDropped{"series_dropped", "Series left out of this scrape to keep it bounded."};

/// Leaves room under 20,000 for the daemon's own series.
constexpr std::size_t kMaxFleetSeries = 19'500;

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

void add_present(const Labels& cluster, const answers::ClusterFigures& figures,
                 Families& families) {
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

void add_counters(const Labels& cluster, const state::ClusterCounters& counters,
                  Families& families) {
  for (const FaultCategory category : all_values<FaultCategory>()) {
    for (const Severity severity : all_values<Severity>()) {
      families.add(kFaults,
                   cluster.with("category", name_of(category)).with("severity", name_of(severity)),
                   counters.faults[category][severity]);
    }
    families.add_time(kLastFatalFault, cluster.with("category", name_of(category)),
                      counters.last_fatal_fault[category]);
  }
  for (const EndState state : all_values<EndState>()) {
    families.add(kAttemptsEnded, cluster.with("state", name_of(state)),
                 counters.attempts_ended[state]);
  }
}

void add_cluster(const Labels& labels, const LabelledCluster& cluster, Families& families) {
  // Even before any event, so that `increase` sees a configured cluster's first fault.
  add_counters(labels, cluster.counters, families);
  if (!cluster.figures) {
    return;
  }
  for (std::size_t index = 0; index < answers::kWindows.size(); ++index) {
    add_window(labels.with("window", answers::kWindows[index].name),
               cluster.figures->windows[index], families);
  }
  add_present(labels, *cluster.figures, families);
  families.add(kFeedStopped, labels, cluster.has_feed_stopped ? 1.0 : 0.0);
  for (const Feed feed : all_values<Feed>()) {
    families.add_time(kLastEvent, labels.with("feed", name_of(feed)), cluster.last_event[feed]);
  }
}

}  // namespace

void add_fleet(const state::Snapshot& snapshot, Families& families) {
  const LabelledFleet fleet = label_fleet(snapshot);
  std::vector<std::pair<const std::string*, const LabelledCluster*>> named;
  for (const auto& [name, cluster] : fleet.clusters) {
    add_cluster(Labels{}.with("cluster", name), cluster, families);
    if (cluster.figures && name != kOther) {
      named.emplace_back(&name, &cluster);
    }
  }
  // The limits on labels bound this file's series. The subjects share the room that is left, and
  // lose their last series if it runs out, so the largest clusters go first.
  std::ranges::stable_sort(named, std::greater{},
                           [](const auto& each) { return each.second->gpu_hours; });
  Families subjects;
  for (const auto& [name, cluster] : named) {
    for (const auto add_subject : {add_reliability, add_power, add_share}) {
      add_subject({snapshot, *name, *cluster->figures, Labels{}.with("cluster", *name)}, subjects);
    }
  }
  for (const auto& [job_class, target] : snapshot.site->goodput_targets) {
    subjects.add(kGoodputTarget, Labels{}.with("class", job_class), target);
  }
  fold_boards(fleet, subjects);
  families.add(kDropped, {}, families.absorb(std::move(subjects), kMaxFleetSeries));
  for (const auto& [label, count] : fleet.folded) {
    families.add(kFolded, Labels{}.with("label", label), count);
  }
}

}  // namespace fleetpulse::metrics
