#include "answers/reliability/maintenance.h"

#include <algorithm>
#include <map>

#include "answers/reliability/node_records.h"
#include "models/reliability/statistics.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

using state::Name;

constexpr Duration kSlack = 5 * kMinute;
constexpr std::size_t kLeastForP90 = 5;

/// Tells how many GPUs a piece of work took out.
class GpuCounter {
 public:
  GpuCounter(const state::Snapshot& snapshot, const std::string& cluster) {
    const ClusterNodes all = load_nodes(snapshot, cluster);
    for (const auto& [name, node] : all.nodes) {
      if (node.latest.gpus) {
        by_node_[name] = *node.latest.gpus;
      }
      for (const TimeRange out : node.out) {
        absences_.emplace(out.from,
                          std::pair{out.to, node.latest.gpus.value_or(all.gpus_per_node)});
      }
    }
    for (const Rack& rack : spec_of(snapshot, cluster).racks) {
      if (rack.gpus) {
        by_rack_[rack.name] = *rack.gpus;
      }
    }
  }

  std::optional<double> gpus_of(const NodeEvent& work) const {
    const auto& sizes = work.node.empty() ? by_rack_ : by_node_;
    if (const auto size = sizes.find(work.node.empty() ? work.pod : work.node);
        size != sizes.end()) {
      return size->second;
    }
    std::optional<double> gpus;
    const Time began = work.time - work.duration;
    for (auto out = absences_.lower_bound(began - kSlack);
         work.node.empty() && out != absences_.end() && out->first <= began + kSlack; ++out) {
      if (std::chrono::abs(out->second.first - work.time) <= kSlack) {
        gpus = gpus.value_or(0) + out->second.second;
      }
    }
    return gpus;
  }

 private:
  std::map<std::string, double> by_node_;
  std::map<std::string, double> by_rack_;
  std::multimap<Time, std::pair<Time, double>> absences_;  // By start: the end and the GPUs.
};

struct Work {
  double duration_s = 0;
  std::optional<double> gpus;
};

MaintenanceRow row_of(MaintenanceRow row, const std::vector<Work>& done) {
  std::vector<double> durations_s;
  for (const auto& [duration_s, gpus] : done) {
    durations_s.push_back(duration_s);
    if (gpus) {
      row.gpu_hours = row.gpu_hours.value_or(0) + *gpus * duration_s / to_seconds(kHour);
    } else {
      ++row.without_gpus;
    }
  }
  row.count = std::ssize(done);
  row.p50_s = *reliability::percentile(durations_s, 0.5);
  row.p90_s = reliability::percentile(durations_s, 0.9, kLeastForP90);
  row.max_s = std::ranges::max(durations_s);
  return row;
}

}  // namespace

Maintenance summarize_maintenance(const state::Snapshot& snapshot, const Selection& selection) {
  Maintenance summary;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    std::optional<GpuCounter> counter;
    std::map<std::pair<std::string, std::string>, std::vector<Work>> by_kind_and_pod;
    state::kMaintenance.scan(
        snapshot.store, state::kMaintenance.during(cluster, selection.range),
        [&](Time, Name subject, Name, const NodeEvent& event) {
          if (!counter) {
            counter.emplace(snapshot, cluster);
          }
          const Work work{to_seconds(event.duration), counter->gpus_of(event)};
          by_kind_and_pod[{event.kind, ""}].push_back(work);
          by_kind_and_pod[{event.kind, event.pod.empty() ? std::string{subject} : event.pod}]
              .push_back(work);
        });
    for (const auto& [key, done] : by_kind_and_pod) {
      (key.second.empty() ? summary.by_kind : summary.by_pod)
          .push_back(row_of({cluster, key.first, key.second}, done));
    }
  }
  keep_greatest(summary.by_pod, selection.limit, &MaintenanceRow::p50_s);
  return summary;
}

}  // namespace fleetpulse::answers
