#include "models/reliability/maintenance.h"

#include <algorithm>
#include <map>

#include "base/statistics.h"

namespace fleetpulse::reliability {
namespace {

constexpr Duration kSlack = 5 * kMinute;
constexpr std::size_t kLeastForP90 = 5;

/// Tells how many GPUs a piece of work took out.
class GpuCounter {
 public:
  GpuCounter(const ClusterNodes& cluster, const ClusterSpec& spec) {
    for (const auto& [name, node] : cluster.nodes) {
      if (node.latest.gpus) {
        by_node_[name] = *node.latest.gpus;
      }
      for (const TimeRange out : node.downtime.out_of_service) {
        outages_.emplace(out.from, std::pair{out.to, cluster.gpus_of(node)});
      }
    }
    for (const Rack& rack : spec.racks) {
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
    for (auto out = outages_.lower_bound(began - kSlack);
         work.node.empty() && out != outages_.end() && out->first <= began + kSlack; ++out) {
      if (std::chrono::abs(out->second.first - work.time) <= kSlack) {
        gpus = gpus.value_or(0) + out->second.second;
      }
    }
    return gpus;
  }

 private:
  std::map<std::string, double> by_node_;
  std::map<std::string, double> by_rack_;
  std::multimap<Time, std::pair<Time, double>> outages_;  // By start: the end and the GPUs.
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
  row.p50_s = *percentile(durations_s, 0.5);
  row.p90_s = percentile(durations_s, 0.9, kLeastForP90);
  row.max_s = std::ranges::max(durations_s);
  return row;
}

}  // namespace

std::vector<MaintenanceRow> maintenance_rows(const std::string& cluster,
                                             std::span<const NodeEvent> work,
                                             const ClusterNodes& nodes, const ClusterSpec& spec) {
  const GpuCounter counter{nodes, spec};
  std::map<std::pair<std::string, std::string>, std::vector<Work>> by_kind_and_pod;
  for (const NodeEvent& event : work) {
    const Work done{to_seconds(event.duration), counter.gpus_of(event)};
    by_kind_and_pod[{event.kind, ""}].push_back(done);
    by_kind_and_pod[{event.kind, event.pod}].push_back(done);
  }
  std::vector<MaintenanceRow> rows;
  rows.reserve(by_kind_and_pod.size());
  for (const auto& [key, done] : by_kind_and_pod) {
    rows.push_back(row_of({cluster, key.first, key.second}, done));
  }
  return rows;
}

}  // namespace fleetpulse::reliability
