#include "answers/reliability/mtbi.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "answers/goodput/ledgers.h"
#include "answers/reliability/node_records.h"
#include "answers/windows.h"
#include "models/reliability/goodput_forecast.h"

namespace fleetpulse::answers {
namespace {

using goodput::to_gpu_hours;
using reliability::NodeStatus;
using Rows = std::map<std::string, MtbiRow>;

constexpr Duration kBaseline = 28 * kDay;
constexpr std::size_t kLeastRecoveries = 3;

void add(const goodput::Totals& totals, MtbiRow& row) {
  row.gpu_hours += to_gpu_hours(totals.allocated);
  row.interruptions += totals.infrastructure_interruptions;
}

/// Empty before the node has stated one.
std::string version_at(const NodeRecord& node, std::string NodeStatus::* version, Time time) {
  const auto after = std::ranges::upper_bound(node.statuses, time, {}, &NodeStatus::from);
  return after == node.statuses.begin() ? "" : after[-1].*version;
}

/// Jobs do not say what their nodes run, so allocated time is split as the nodes' time in service.
Rows rows_by_version(const ClusterNodes& cluster, std::string NodeStatus::* version,
                     double allocated_gpu_hours, std::span<const JobInterruption> stops) {
  Rows rows;
  double gpu_days = 0;
  for (const auto& [name, node] : cluster.nodes) {
    const auto serve = [&, &record = node](const std::string& key, TimeRange part) {
      const double days = record.days_in_service(part);
      const double gpus = record.latest.gpus.value_or(cluster.gpus_per_node);
      rows[key].failures.exposure += days;
      rows[key].gpu_hours += days * gpus;
      gpu_days += days * gpus;
    };
    Time until = kDistantFuture;
    for (const NodeStatus& status : node.statuses | std::views::reverse) {
      serve(status.*version, {status.from, until});
      until = status.from;
    }
    serve("", {.to = until});
    for (const NodeFailure& failure : node.failures) {
      ++rows[version_at(node, version, failure.time)].failures.count;
    }
  }
  for (const JobInterruption& stop : stops) {
    const auto node = cluster.nodes.find(stop.node());
    const auto& fault = stop.interruption.fault;
    ++rows[node == cluster.nodes.end()
               ? ""
               : version_at(node->second, version, fault ? fault->time : stop.interruption.time)]
          .interruptions;
  }
  for (auto& [key, row] : rows) {
    row.gpu_hours *= gpu_days > 0 ? allocated_gpu_hours / gpu_days : 0;
  }
  return rows.size() == 1 && rows.contains("") ? Rows{} : rows;
}

/// Leaves out the empty rows, and puts first those with the most interruptions, then failures.
std::vector<MtbiRow> listed(Rows rows) {
  std::vector<MtbiRow> list;
  for (auto& [key, row] : rows) {
    if (row.gpu_hours > 0 || row.interruptions > 0 || row.failures.exposure > 0) {
      row.key = key;
      list.push_back(std::move(row));
    }
  }
  std::ranges::stable_sort(list, std::greater{}, [](const MtbiRow& row) {
    return std::pair{row.interruptions, row.failures.count};
  });
  return list;
}

RecoveryFigures figures_of(std::span<const JobInterruption* const> stops) {
  RecoveryFigures figures{.interruptions = std::ssize(stops)};
  std::vector<double> times_s;
  for (const JobInterruption* stop : stops) {
    figures.cost_gpu_hours += stop->cost_gpu_hours();
    if (stop->time_to_resume) {
      times_s.push_back(to_seconds(*stop->time_to_resume));
    }
  }
  figures.median_time_to_resume_s = reliability::percentile(times_s, 0.5);
  return figures;
}

/// A local recovery is held against the mean stop of jobs of its size, or of all where those are
/// few.
void compare_recoveries(std::span<const JobInterruption> stops, ClusterMtbi& cluster) {
  constexpr double kAnySize = 0;
  std::vector<const JobInterruption*> local;
  std::vector<const JobInterruption*> checkpoint;
  std::map<double, std::pair<std::size_t, double>> hours_lost_by_size;
  for (const JobInterruption& stop : stops) {
    if (!stop.is_costed || stop.gpus <= 0) {
      continue;
    }
    if (stop.interruption.kind == goodput::StopKind::kDegraded) {
      local.push_back(&stop);
      continue;
    }
    checkpoint.push_back(&stop);
    for (const double size : {stop.size_band, kAnySize}) {
      ++hours_lost_by_size[size].first;
      hours_lost_by_size[size].second += stop.cost_gpu_hours() / stop.gpus;
    }
  }
  cluster.local = figures_of(local);
  cluster.checkpoint = figures_of(checkpoint);
  if (local.empty() || checkpoint.size() < kLeastRecoveries) {
    return;
  }
  cluster.saved_gpu_hours = -cluster.local.cost_gpu_hours;
  for (const JobInterruption* stop : local) {
    const bool is_known = hours_lost_by_size[stop->size_band].first >= kLeastRecoveries;
    const auto [count, hours] = hours_lost_by_size[is_known ? stop->size_band : kAnySize];
    *cluster.saved_gpu_hours += stop->gpus * hours / static_cast<double>(count);
  }
}

void add_node_failures(const ClusterNodes& nodes, MtbiRow& total, Rows& by_hardware,
                       Rows& by_cause) {
  total.failures.exposure = nodes.unseen_days;
  for (const auto& [name, node] : nodes.nodes) {
    for (MtbiRow* row : {&total, &by_hardware[node.latest.hardware]}) {
      row->failures.count += std::ssize(node.failures);
      row->failures.exposure += node.days_in_service();
    }
    for (const NodeFailure& failure : node.failures) {
      ++by_cause[std::string{name_of(failure.cause)}].failures.count;
    }
  }
  for (auto& [cause, row] : by_cause) {
    row.gpu_hours = total.gpu_hours;
    row.failures.exposure = row.failures.count > 0 ? total.failures.exposure : 0;
  }
}

ClusterMtbi mtbi_of(const state::Snapshot& snapshot, const std::string& name, TimeRange range) {
  const ClusterNodes nodes = load_nodes(snapshot, name, range);
  ClusterMtbi cluster{
      .total = {.key = name},
      .target_gpu_hours = spec_of(snapshot, name).mtbi_target_gpu_hours,
      .has_fault_feed = snapshot.clusters.at(name).info.last_event[Feed::kFaults].has_value(),
      .lacks_sound_nodes = nodes.lacks_sound_nodes,
      .changes = rate_changes(snapshot, name, std::min(snapshot.now, range.to - Duration{1}))};

  Rows by_hardware;
  Rows by_cause;
  std::map<double, MtbiRow> by_size;
  visit_totals_by_size(snapshot, name, range,
                       [&](std::string_view hardware, double size, const goodput::Totals& totals) {
                         add(totals, cluster.total);
                         add(totals, by_hardware[snapshot.site->hardware.canonical(hardware)]);
                         add(totals, by_size[size]);
                       });
  std::vector<JobInterruption> stops;
  visit_interruptions(snapshot, name, range, [&](JobInterruption&& stop) {
    ++by_cause[std::string{name_of(stop.interruption.cause)}].interruptions;
    if (stop.interruption.infrastructure) {
      stops.push_back(std::move(stop));
    }
  });
  add_node_failures(nodes, cluster.total, by_hardware, by_cause);

  cluster.breakdowns[Breakdown::kHardware] = listed(std::move(by_hardware));
  cluster.breakdowns[Breakdown::kCause] = listed(std::move(by_cause));
  for (auto& [size, row] : by_size) {
    if (row.gpu_hours > 0) {
      row.key = reliability::size_band_name(size);
      cluster.breakdowns[Breakdown::kSize].push_back(row);
    }
  }
  cluster.breakdowns[Breakdown::kDriver] =
      listed(rows_by_version(nodes, &NodeStatus::driver, cluster.total.gpu_hours, stops));
  cluster.breakdowns[Breakdown::kFirmware] =
      listed(rows_by_version(nodes, &NodeStatus::firmware, cluster.total.gpu_hours, stops));
  compare_recoveries(stops, cluster);
  return cluster;
}

}  // namespace

std::vector<WindowChange> rate_changes(const state::Snapshot& snapshot, const std::string& cluster,
                                       Time end) {
  const auto tally = [&](TimeRange range) {
    reliability::Tally sum{
        list_incidents(snapshot, {cluster, range, 0}, {.only_infrastructure = true})
            .total.incidents};
    visit_totals(snapshot, cluster, {.range = range}, goodput::Ledger::kAllTime,
                 [&](Time, const goodput::Labels&, const goodput::Totals& totals) {
                   sum.exposure += to_gpu_hours(totals.allocated);
                 });
    return sum;
  };
  const Time hour = floor_to(end, kHour);
  std::vector<WindowChange> changes;
  for (const Window& window : kWindows) {
    if (window.length >= kDay && window.length < kBaseline) {
      const Time from = hour - window.length;
      changes.push_back({window.name, reliability::rate_change(tally({from, hour + kHour}),
                                                               tally({from - kBaseline, from}))});
    }
  }
  return changes;
}

std::vector<ClusterMtbi> mtbi_by_cluster(const state::Snapshot& snapshot,
                                         const Selection& selection) {
  std::vector<ClusterMtbi> clusters;
  for (const std::string& name : clusters_of(snapshot, selection)) {
    ClusterMtbi cluster = mtbi_of(snapshot, name, selection.range);
    if (cluster.total.gpu_hours > 0 || cluster.total.failures.exposure > 0) {
      clusters.push_back(std::move(cluster));
    }
  }
  return clusters;
}

}  // namespace fleetpulse::answers
