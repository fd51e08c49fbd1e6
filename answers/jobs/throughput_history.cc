#include "answers/jobs/throughput_history.h"

#include <algorithm>
#include <ranges>
#include <span>

namespace fleetpulse::answers {
namespace {

struct Report {
  ThroughputPoint point;
  bool is_resume = false;
};

std::vector<Report> reports_of(const state::View& view, state::JobKey key) {
  std::vector<Report> reports;
  state::walk_events_back(view, key, [&](const JobEvent& event) {
    if (event.type == JobEventType::kProgress || event.type == JobEventType::kResumed) {
      reports.push_back({{event.time, event.step, event.throughput, std::nullopt, event.gpu_util},
                         event.type == JobEventType::kResumed});
    } else if (event.throughput) {
      reports.push_back({{.time = event.time, .throughput = event.throughput}});
    }
  });
  std::ranges::reverse(reports);
  return reports;
}

/// Works out each report's rate of steps since the last one that moved, in the same attempt.
std::vector<ThroughputPoint> with_rates(const std::vector<Report>& reports,
                                        const goodput::Accounts& accounts) {
  std::vector<ThroughputPoint> points;
  const ThroughputPoint* last = nullptr;
  for (const auto& [report, is_resume] : reports) {
    ThroughputPoint point = report;
    if (!is_resume && point.step && last != nullptr && point.step > last->step &&
        point.time > last->time) {
      const goodput::Attempt& attempt = accounts[account_at(accounts, last->time)]->attempt;
      if (point.time <= attempt.end_time()) {
        point.steps_per_s =
            static_cast<double>(*point.step - *last->step) / to_seconds(point.time - last->time);
        point.throughput = point.throughput
                               ? point.throughput
                               : goodput::throughput_at(*point.steps_per_s, attempt.descriptors);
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

std::optional<double> mean(std::span<const ThroughputPoint> points,
                           std::optional<double> ThroughputPoint::* field) {
  double sum = 0;
  double count = 0;
  for (const ThroughputPoint& point : points) {
    sum += (point.*field).value_or(0);
    count += (point.*field) ? 1 : 0;
  }
  return count > 0 ? std::optional{sum / count} : std::nullopt;
}

}  // namespace

std::vector<ThroughputPoint> throughput_history(const state::View& view, const StoredJob& job,
                                                std::size_t max_points) {
  if (job.accounts.empty() || max_points == 0) {
    return {};
  }
  const std::vector<ThroughputPoint> points = with_rates(reports_of(view, job.key), job.accounts);
  const std::size_t per_point = (points.size() + max_points - 1) / max_points;
  std::vector<ThroughputPoint> thinned;
  for (std::size_t first = 0; first < points.size(); first += per_point) {
    const auto group = std::span{points}.subspan(first, std::min(per_point, points.size() - first));
    thinned.push_back({.time = group.back().time,
                       .step = group.back().step,
                       .throughput = mean(group, &ThroughputPoint::throughput),
                       .steps_per_s = mean(group, &ThroughputPoint::steps_per_s),
                       .gpu_util = mean(group, &ThroughputPoint::gpu_util)});
  }
  return thinned;
}

}  // namespace fleetpulse::answers
