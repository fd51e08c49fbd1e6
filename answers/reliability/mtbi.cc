#include "answers/reliability/mtbi.h"

#include <algorithm>
#include <map>

#include "answers/expiry.h"
#include "answers/goodput/ledgers.h"
#include "answers/reliability/incidents.h"
#include "answers/reliability/node_records.h"
#include "answers/windows.h"

namespace fleetpulse::answers {
namespace {

using goodput::to_gpu_hours;

constexpr Duration kBaseline = 28 * kDay;

ClusterMtbi mtbi_of(const state::Snapshot& snapshot, const std::string& name, TimeRange range) {
  std::vector<reliability::JobExposure> exposures;
  EnumMap<reliability::Cause, std::int64_t> by_cause;
  const auto expose = [&](std::string_view hardware, double size_band,
                          const goodput::Totals& totals) {
    exposures.push_back({snapshot.site->hardware.canonical(hardware), size_band,
                         to_gpu_hours(totals.allocated), totals.infrastructure_interruptions});
  };
  visit_totals_by_size(snapshot, name, range, expose);
  std::map<std::pair<std::string, std::int64_t>, goodput::Totals> kept;
  visit_kept_totals(snapshot, name, range, [&](const state::KeptRow& row) {
    kept[{row.labels.hardware, row.size_band}] += row.kept.totals;
  });
  for (const auto& [key, totals] : kept) {
    expose(key.first, static_cast<double>(key.second), totals);
    for (const reliability::Cause cause : all_values<reliability::Cause>()) {
      by_cause[cause] += totals.interruptions_by_cause[cause];
    }
  }
  const Time expired = expired_before(snapshot, name);
  const TimeRange in_detail{std::clamp(expired, range.from, range.to), range.to};
  std::vector<reliability::InfrastructureStop> stops;
  visit_interruptions(snapshot, name, range, [&](const JobInterruption& stop) {
    ++by_cause[stop.interruption.cause];
    if (stop.interruption.infrastructure && stop.interruption.time >= expired) {
      stops.push_back(
          {.node = stop.node(),
           .time = stop.onset(),
           .gpus = stop.gpus,
           .size_band = stop.size_band,
           .is_local = stop.is_local(),
           .cost_gpu_hours = stop.is_costed ? std::optional{stop.cost_gpu_hours()} : std::nullopt,
           .time_to_resume = stop.time_to_resume});
    }
  });
  const reliability::ClusterNodes nodes = load_nodes(snapshot, name, in_detail);
  ClusterMtbi cluster{
      .target_gpu_hours = snapshot.site->spec_of(name).mtbi_target_gpu_hours,
      .has_fault_feed = snapshot.clusters.at(name).info.last_event[Feed::kFaults].has_value(),
      .lacks_sound_nodes = nodes.lacks_sound_nodes,
      .breakdown = reliability::break_down_mtbi(nodes, exposures, stops, by_cause),
      .recoveries = reliability::compare_recoveries(stops),
      .changes = rate_changes(snapshot, name, std::min(snapshot.now, range.to - Duration{1}))};
  cluster.breakdown.total.key = name;
  if (range.from < expired) {  // These would divide all GPU-hours by the later interruptions.
    cluster.breakdown.rows[reliability::Breakdown::kDriver].clear();
    cluster.breakdown.rows[reliability::Breakdown::kFirmware].clear();
  }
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
  const Time expired = expired_before(snapshot, cluster);
  std::vector<WindowChange> changes;
  for (const Window& window : kWindows) {
    const Time from = hour - window.length;
    if (window.length >= kDay && window.length < kBaseline && from - kBaseline >= expired) {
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
    if (cluster.breakdown.total.gpu_hours > 0 || cluster.breakdown.total.failures.exposure > 0) {
      clusters.push_back(std::move(cluster));
    }
  }
  return clusters;
}

}  // namespace fleetpulse::answers
