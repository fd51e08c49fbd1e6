#include "answers/windows.h"

#include "answers/goodput/tails.h"
#include "answers/power/stranding.h"

namespace fleetpulse::answers {

ClusterFigures cluster_figures(const state::Snapshot& snapshot, const std::string& cluster) {
  const Site& site = *snapshot.site;
  ClusterFigures figures{.power_now = power_now(snapshot, cluster)};
  const auto add_to_window = [&](std::size_t index, Time, const goodput::Labels& labels,
                                 const goodput::Totals& totals) {
    figures.windows[index].totals[{site.hardware.canonical(labels.hardware), labels.job_class}] +=
        totals;
  };

  const Time hour = floor_to(snapshot.now, kHour);
  std::vector<goodput::Ledger> blanks;
  for (std::size_t index = 0; index < kWindows.size(); ++index) {
    const TimeRange range{hour - kWindows[index].length, hour + kHour};
    figures.windows[index].power =
        power_over(snapshot, cluster, range, figures.power_now.hierarchy);
    state::scan_totals(snapshot.store, cluster, {.range = range},
                       std::bind_front(add_to_window, index));
    blanks.emplace_back(goodput::Ledger::kAllTime, range);
  }

  Tails tails{snapshot, cluster, state::Detail::kClass, std::move(blanks)};
  std::map<std::string_view, double> gpus_by_reported_name;
  for_each_running(snapshot.clusters.at(cluster), [&](const goodput::RunningAttempt& running) {
    tails.add(running);
    const goodput::Attempt& attempt = running.account->attempt;
    if (!attempt.has_gpus()) {
      return;
    }
    if (running.is_silent(snapshot.now, site.rules)) {
      ++figures.attempts_silent;
    } else {
      ++figures.attempts_running;
      gpus_by_reported_name[attempt.descriptors.hardware] += attempt.sizes.back().gpus;
    }
  });
  tails.visit(add_to_window);
  for (const auto& [hardware, gpus] : gpus_by_reported_name) {
    figures.gpus_allocated[site.hardware.canonical(hardware)] += gpus;
  }
  return figures;
}

}  // namespace fleetpulse::answers
