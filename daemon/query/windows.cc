#include "daemon/query/windows.h"

#include "daemon/query/ledgers.h"
#include "daemon/query/power.h"
#include "models/goodput/running_attempt.h"

namespace fleetpulse::query {

ClusterFigures cluster_figures(const pipeline::Snapshot& snapshot, const std::string& cluster) {
  const Site& site = *snapshot.site;
  ClusterFigures figures{.power_now = power_now(snapshot, cluster)};

  const Time hour = floor_to(snapshot.now, kHour);
  for (std::size_t index = 0; index < kWindows.size(); ++index) {
    const TimeRange range{hour - kWindows[index].length, hour + kHour};
    WindowFigures& window = figures.windows[index];
    window.power = power_over(snapshot, cluster, range);
    visit_totals(snapshot, cluster, {.range = range}, goodput::Ledger::kAllTime,
                 [&](Time, const goodput::Labels& labels, const goodput::Totals& totals) {
                   window.totals[{site.hardware.canonical(labels.hardware), labels.job_class}] +=
                       totals;
                 });
  }

  std::map<std::string_view, double> gpus_by_reported_name;
  for (const auto& running : snapshot.clusters.at(cluster).running) {
    const goodput::Attempt& attempt = running->account->attempt;
    if (!attempt.has_gpus()) {
      continue;
    }
    if (snapshot.now > running->silent_from(site.rules)) {
      ++figures.attempts_silent;
    } else {
      ++figures.attempts_running;
      gpus_by_reported_name[attempt.descriptors.hardware] += attempt.sizes.back().gpus;
    }
  }
  for (const auto& [hardware, gpus] : gpus_by_reported_name) {
    figures.gpus_allocated[site.hardware.canonical(hardware)] += gpus;
  }
  return figures;
}

}  // namespace fleetpulse::query
