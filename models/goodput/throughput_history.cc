#include "models/goodput/throughput_history.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "models/goodput/mean.h"

namespace fleetpulse::goodput {

void ThroughputHistory::add(const JobEvent& event) {
  if (event.type == JobEventType::kProgress || event.type == JobEventType::kResumed) {
    reports_.push_back({{event.time, event.step, event.throughput, std::nullopt, event.gpu_util},
                        event.type == JobEventType::kResumed});
  } else if (event.throughput) {
    reports_.push_back({{.time = event.time, .throughput = event.throughput}});
  }
}

std::vector<ThroughputPoint> ThroughputHistory::with_rates(const Accounts& accounts) const {
  std::vector<ThroughputPoint> points;
  const ThroughputPoint* last = nullptr;
  for (const auto& [report, is_resume] : reports_ | std::views::reverse) {
    ThroughputPoint point = report;
    if (!is_resume && point.step && last != nullptr && point.step > last->step &&
        point.time > last->time) {
      const Attempt& attempt = accounts[account_at(accounts, last->time)]->attempt;
      if (point.time <= attempt.end_time()) {
        point.steps_per_s =
            static_cast<double>(*point.step - *last->step) / to_seconds(point.time - last->time);
        point.throughput = point.throughput
                               ? point.throughput
                               : throughput_at(*point.steps_per_s, attempt.descriptors);
      }
    }
    if (is_resume || (point.step && (last == nullptr || point.step != last->step))) {
      last = &report;
    }
    if (!is_resume) {
      points.push_back(point);
    }
  }
  return points;
}

std::vector<ThroughputPoint> ThroughputHistory::points(const Accounts& accounts,
                                                       std::size_t max_points) const {
  if (accounts.empty() || max_points == 0) {
    return {};
  }
  const std::vector<ThroughputPoint> all = with_rates(accounts);
  const std::size_t per_point = (all.size() + max_points - 1) / max_points;
  std::vector<ThroughputPoint> thinned;
  for (std::size_t first = 0; first < all.size(); first += per_point) {
    const auto group = std::span{all}.subspan(first, std::min(per_point, all.size() - first));
    Mean throughput;
    Mean steps_per_s;
    Mean gpu_util;
    for (const ThroughputPoint& point : group) {
      throughput.add(point.throughput);
      steps_per_s.add(point.steps_per_s);
      gpu_util.add(point.gpu_util);
    }
    thinned.push_back({group.back().time, group.back().step, throughput.value(),
                       steps_per_s.value(), gpu_util.value()});
  }
  return thinned;
}

}  // namespace fleetpulse::goodput
