#include "models/runtime/distribution.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

namespace fleetpulse::runtime {

double runtime_quantile(std::span<const Precedent> precedents, double share) {
  double remaining = 0;
  for (const Precedent& precedent : precedents) {
    remaining += share * precedent.weight;
  }
  for (const Precedent& precedent : precedents) {
    remaining -= precedent.weight;
    if (remaining <= 0) {
      return precedent.runtime_s;
    }
  }
  return precedents.back().runtime_s;
}

double work_quantile(std::span<const Precedent> precedents, double share) {
  // Once this little weight is left at risk, it is of strangers, who cannot speak for the rest.
  constexpr double kLeastAtRisk = 0.02;
  std::vector<std::tuple<double, bool, double>> by_work;
  by_work.reserve(precedents.size());
  for (const Precedent& precedent : precedents) {
    by_work.emplace_back(precedent.work_s, precedent.work_is_lower_bound, precedent.weight);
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
  return outlasting_quantile(reached_s, 1 - (1 - share) / unfinished);
}

double as_limit(double work_s) {
  constexpr double kRoom = 1.05;
  return std::ceil(work_s * kRoom / to_seconds(kMinute)) * to_seconds(kMinute);
}

}  // namespace fleetpulse::runtime
