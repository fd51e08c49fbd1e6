#include "models/reliability/mtbi_breakdown.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/statistics.h"
#include "models/reliability/goodput_forecast.h"

namespace fleetpulse::reliability {
namespace {

using MtbiRows = std::map<std::string, MtbiRow>;

constexpr std::size_t kLeastRecoveries = 3;

/// The node's driver or firmware at `time`. Empty before the node has stated one.
std::string version_at(const NodeRecord& node, std::string NodeStatus::* version, Time time) {
  const auto after = std::ranges::upper_bound(node.statuses, time, {}, &NodeStatus::from);
  return after == node.statuses.begin() ? "" : after[-1].*version;
}

/// Jobs do not say which versions their nodes run, so allocated time is split among versions in
/// proportion to the nodes' time in service. Empty if no node has stated a version.
MtbiRows rows_by_version(const ClusterNodes& cluster, std::string NodeStatus::* version,
                         double allocated_gpu_hours, std::span<const InfrastructureStop> stops) {
  MtbiRows rows;
  double gpu_days = 0;
  for (const auto& [name, node] : cluster.nodes) {
    const auto add_service = [&, &record = node](const std::string& key, TimeRange part) {
      const double days = record.days_in_service(part);
      const double gpus = cluster.gpus_of(record);
      rows[key].failures.exposure += days;
      rows[key].gpu_hours += days * gpus;
      gpu_days += days * gpus;
    };
    Time until = kDistantFuture;
    for (const NodeStatus& status : node.statuses | std::views::reverse) {
      add_service(status.*version, {status.from, until});
      until = status.from;
    }
    add_service("", {.to = until});
    for (const NodeFailure& failure : node.failures) {
      ++rows[version_at(node, version, failure.time)].failures.count;
    }
  }
  for (const InfrastructureStop& stop : stops) {
    const auto node = cluster.nodes.find(stop.node);
    ++rows[node == cluster.nodes.end() ? "" : version_at(node->second, version, stop.time)]
          .interruptions;
  }
  for (auto& [key, row] : rows) {
    row.gpu_hours *= gpu_days > 0 ? allocated_gpu_hours / gpu_days : 0;
  }
  return rows.size() == 1 && rows.contains("") ? MtbiRows{} : rows;
}

/// Leaves out the empty rows, and puts first those with the most interruptions, then failures.
std::vector<MtbiRow> listed(MtbiRows rows) {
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

void add_node_failures(const ClusterNodes& nodes, MtbiRow& total, MtbiRows& by_hardware,
                       MtbiRows& by_cause) {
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

RecoveryFigures figures_of(std::span<const InfrastructureStop* const> stops) {
  RecoveryFigures figures{.interruptions = std::ssize(stops)};
  std::vector<double> times_s;
  for (const InfrastructureStop* stop : stops) {
    figures.cost_gpu_hours += *stop->cost_gpu_hours;
    if (stop->time_to_resume) {
      times_s.push_back(to_seconds(*stop->time_to_resume));
    }
  }
  figures.median_time_to_resume_s = percentile(times_s, 0.5);
  return figures;
}

}  // namespace

MtbiBreakdown break_down_mtbi(const ClusterNodes& nodes, std::span<const JobExposure> exposures,
                              std::span<const InfrastructureStop> stops,
                              const EnumMap<Cause, std::int64_t>& by_cause) {
  MtbiBreakdown result;
  MtbiRows hardware_rows;
  MtbiRows cause_rows;
  std::map<double, MtbiRow> size_rows;
  for (const JobExposure& each : exposures) {
    for (MtbiRow* row :
         {&result.total, &hardware_rows[each.hardware], &size_rows[each.size_band]}) {
      row->gpu_hours += each.gpu_hours;
      row->interruptions += each.interruptions;
    }
  }
  for (const Cause cause : all_values<Cause>()) {
    if (by_cause[cause] > 0) {
      cause_rows[std::string{name_of(cause)}].interruptions = by_cause[cause];
    }
  }
  add_node_failures(nodes, result.total, hardware_rows, cause_rows);

  result.rows[Breakdown::kHardware] = listed(std::move(hardware_rows));
  result.rows[Breakdown::kCause] = listed(std::move(cause_rows));
  for (auto& [size, row] : size_rows) {
    if (row.gpu_hours > 0) {
      row.key = size_band_name(size);
      result.rows[Breakdown::kSize].push_back(row);
    }
  }
  result.rows[Breakdown::kDriver] =
      listed(rows_by_version(nodes, &NodeStatus::driver, result.total.gpu_hours, stops));
  result.rows[Breakdown::kFirmware] =
      listed(rows_by_version(nodes, &NodeStatus::firmware, result.total.gpu_hours, stops));
  return result;
}

Recoveries compare_recoveries(std::span<const InfrastructureStop> stops) {
  constexpr double kAnySize = 0;
  std::vector<const InfrastructureStop*> local;
  std::vector<const InfrastructureStop*> checkpoint;
  std::map<double, std::pair<std::size_t, double>> hours_lost_by_size;
  for (const InfrastructureStop& stop : stops) {
    if (!stop.cost_gpu_hours || stop.gpus <= 0) {
      continue;
    }
    if (stop.is_local) {
      local.push_back(&stop);
      continue;
    }
    checkpoint.push_back(&stop);
    for (const double size : {stop.size_band, kAnySize}) {
      ++hours_lost_by_size[size].first;
      hours_lost_by_size[size].second += *stop.cost_gpu_hours / stop.gpus;
    }
  }
  Recoveries result{figures_of(local), figures_of(checkpoint)};
  if (local.empty() || checkpoint.size() < kLeastRecoveries) {
    return result;
  }
  result.saved_gpu_hours = -result.local.cost_gpu_hours;
  for (const InfrastructureStop* stop : local) {
    const bool is_known = hours_lost_by_size[stop->size_band].first >= kLeastRecoveries;
    const auto [count, hours] = hours_lost_by_size[is_known ? stop->size_band : kAnySize];
    *result.saved_gpu_hours += stop->gpus * hours / static_cast<double>(count);
  }
  return result;
}

}  // namespace fleetpulse::reliability
