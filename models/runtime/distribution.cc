#include "models/runtime/distribution.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

namespace fleetpulse::runtime {

double runtime_quantile(std::span<const Neighbour> neighbours, double share) {
  double remaining = 0;
  for (const Neighbour& neighbour : neighbours) {
    remaining += share * neighbour.weight;
  }
  for (const Neighbour& neighbour : neighbours) {
    remaining -= neighbour.weight;
    if (remaining <= 0) {
      return neighbour.runtime_s;
    }
  }
  return neighbours.back().runtime_s;
}

double typical_runtime(std::span<const Neighbour> neighbours) {
  constexpr double kNearShare = 0.1;
  const double least_s = runtime_quantile(neighbours, 0.5 - kNearShare);
  const double most_s = runtime_quantile(neighbours, 0.5 + kNearShare);
  // The expected accuracy of x is shorter / x + longer * x.
  double shorter = 0;
  double longer = 0;
  for (const Neighbour& neighbour : neighbours) {
    longer += neighbour.weight / neighbour.runtime_s;
  }
  std::pair best{0.0, least_s};
  for (const Neighbour& neighbour : neighbours) {
    const double runtime_s = neighbour.runtime_s;
    shorter += neighbour.weight * runtime_s;
    longer -= neighbour.weight / runtime_s;
    if (runtime_s >= least_s && runtime_s <= most_s) {
      best = std::max(best, {shorter / runtime_s + longer * runtime_s, runtime_s});
    }
  }
  return best.second;
}

double work_quantile(std::span<const Neighbour> neighbours, double share) {
  // Below this weight at risk, only dissimilar jobs are left, which say little about the tail.
  constexpr double kLeastAtRisk = 0.02;
  std::vector<std::tuple<double, bool, double>> by_work;
  by_work.reserve(neighbours.size());
  for (const Neighbour& neighbour : neighbours) {
    by_work.emplace_back(neighbour.work_s, neighbour.work_is_lower_bound, neighbour.weight);
  }
  std::ranges::sort(by_work);
  double at_risk = 1;
  double unfinished = 1;
  double reached_s = 0;
  for (const auto& [work_s, is_lower_bound, weight] : by_work) {
    reached_s = work_s;
    unfinished *= is_lower_bound ? 1 : 1 - weight / at_risk;
    at_risk -= weight;
    if (unfinished <= 1 - share) {
      return work_s;
    }
    if (at_risk < kLeastAtRisk) {
      break;
    }
  }
  return pareto_quantile(reached_s, 1 - (1 - share) / unfinished);
}

double whole_minutes_s(double seconds) {
  return std::ceil(seconds / to_seconds(kMinute)) * to_seconds(kMinute);
}

double as_limit(double work_s) {
  constexpr double kHeadroom = 1.05;
  return whole_minutes_s(work_s * kHeadroom);
}

}  // namespace fleetpulse::runtime
