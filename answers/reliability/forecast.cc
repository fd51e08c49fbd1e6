#include "answers/reliability/forecast.h"

#include <map>
#include <vector>

#include "answers/reliability/interruptions.h"

namespace fleetpulse::answers {
namespace {

using goodput::Bucket;
using goodput::to_gpu_hours;
using reliability::JobGroupTotals;

void add_job_groups(const state::Snapshot& snapshot, const std::string& cluster,
                    std::vector<JobGroupTotals>& all) {
  std::map<std::pair<std::string, double>, JobGroupTotals> by_hardware_and_size;
  const TimeRange days = recent_days(snapshot);
  visit_totals_by_size(
      snapshot, cluster, days,
      [&](std::string_view hardware, double size_band, const goodput::Totals& totals) {
        JobGroupTotals& sum = by_hardware_and_size[{std::string{hardware}, size_band}];
        sum.gpu_hours += to_gpu_hours(totals.allocated);
        sum.interruptions += static_cast<double>(totals.infrastructure_interruptions);
        sum.reported_gpu_hours +=
            to_gpu_hours(totals.allocated - totals.buckets[Bucket::kUnreported]);
        sum.productive_gpu_hours += to_gpu_hours(totals.buckets[Bucket::kProductive]);
      });
  visit_interruptions(snapshot, cluster, days, [&](const JobInterruption& each) {
    if (each.interruption.infrastructure && each.is_costed && each.gpus > 0) {
      JobGroupTotals& sum = by_hardware_and_size[{each.labels.hardware, each.size_band}];
      ++sum.costed_interruptions;
      sum.cost_gpu_hours += each.cost_gpu_hours();
      sum.cost_hours += each.cost_gpu_hours() / each.gpus;
    }
  });
  for (auto& [key, sum] : by_hardware_and_size) {
    sum.cluster = cluster;
    sum.hardware = snapshot.site->hardware.canonical(key.first);
    sum.gpus = key.second;
    all.push_back(std::move(sum));
  }
}

}  // namespace

reliability::GoodputForecast goodput_forecast(const state::Snapshot& snapshot) {
  std::vector<JobGroupTotals> groups;
  for (const auto& [name, unused] : snapshot.clusters) {
    add_job_groups(snapshot, name, groups);
  }
  return {groups, reliability::assumed_terms(snapshot.site->rules)};
}

}  // namespace fleetpulse::answers
