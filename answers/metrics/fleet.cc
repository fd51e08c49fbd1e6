#include "answers/metrics/fleet.h"

#include <algorithm>
#include <vector>

#include "answers/goodput/metrics.h"
#include "answers/metrics/label_limits.h"
#include "answers/metrics/subjects.h"

namespace fleetpulse::metrics {
namespace {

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
  add_goodput(labels, *cluster.figures, families);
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
  // The limits on labels bound the series added so far. The other subjects share the room that is
  // left and lose their last series if it runs out, so the largest clusters go first.
  std::ranges::stable_sort(named, std::greater{},
                           [](const auto& each) { return each.second->gpu_hours; });
  Families subjects;
  for (const auto& [name, cluster] : named) {
    for (const auto add_subject : {add_reliability, add_power, add_share, add_activity}) {
      add_subject({snapshot, *name, *cluster->figures, Labels{}.with("cluster", *name)}, subjects);
    }
  }
  add_goodput_targets(*snapshot.site, subjects);
  fold_boards(fleet, subjects);
  families.add(kDropped, {}, families.absorb(std::move(subjects), kMaxFleetSeries));
  for (const auto& [label, count] : fleet.folded) {
    families.add(kFolded, Labels{}.with("label", label), count);
  }
}

}  // namespace fleetpulse::metrics
