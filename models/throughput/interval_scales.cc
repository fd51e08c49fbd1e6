#include "models/throughput/interval_scales.h"

#include <algorithm>
#include <cmath>

#include "base/statistics.h"

namespace fleetpulse::throughput {

void RecentMisses::add(const Miss& miss) {
  constexpr std::size_t kWindow = 100;
  constexpr double kPriorWeight = 4;
  constexpr double kLeastScale = 0.25;
  constexpr double kGreatestScale = 8;
  std::deque<double>& latest = half_widths_[miss.situation];
  latest.push_back(std::clamp(miss.half_widths, kLeastScale, kGreatestScale));
  if (latest.size() > kWindow) {
    latest.pop_front();
  }
  const double needed = conformal_bound({latest.begin(), latest.end()});
  scales_[miss.situation] = shrink(std::log(needed), latest.size(), 0, kPriorWeight);
}

}  // namespace fleetpulse::throughput
