#include "base/statistics.h"

#include <algorithm>
#include <cmath>

namespace fleetpulse {
namespace {

double quantile_in_place(std::span<double> values, double share) {
  std::ranges::sort(values);
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                   position - std::floor(position));
}

}  // namespace

double quantile(std::vector<double> values, double share) {
  return quantile_in_place(values, share);
}

double median_in_place(std::span<double> values) {
  return quantile_in_place(values, 0.5);
}

std::optional<double> percentile(std::vector<double> values, double share, std::size_t at_least) {
  if (values.size() < at_least) {
    return std::nullopt;
  }
  const double rank = std::max(std::ceil(share * static_cast<double>(values.size()) - 1e-9), 1.);
  const auto found = values.begin() + static_cast<std::ptrdiff_t>(rank) - 1;
  std::ranges::nth_element(values, found);
  return *found;
}

}  // namespace fleetpulse
