#include "models/throughput/interval_scales.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>

#include "base/statistics.h"

namespace fleetpulse::throughput {
namespace {

constexpr double kLeastScale = 0.25;
constexpr double kGreatestScale = 8;

/// Appends `miss`, and returns the latest `window` of them.
std::vector<double> keep_latest(std::deque<double>& misses, double miss, std::size_t window) {
  misses.push_back(miss);
  if (misses.size() > window) {
    misses.pop_front();
  }
  return {misses.begin(), misses.end()};
}

}  // namespace

void RecentMisses::add(const Miss& miss) {
  add_of_rate(miss.situation, miss.of_rate);
  if (miss.of_runtime) {
    add_of_runtime(*miss.of_runtime);
  }
}

void RecentMisses::add_of_rate(Situation situation, double half_widths) {
  constexpr std::size_t kWindow = 100;
  constexpr double kPriorWeight = 4;
  const std::vector<double> latest = keep_latest(
      of_rates_[situation], std::clamp(half_widths, kLeastScale, kGreatestScale), kWindow);
  scales_.log_of_rate[situation] =
      shrink(std::log(conformal_bound(latest)), latest.size(), 0, kPriorWeight);
}

// The bounds are one-sided, so each rests on fewer misses than a rate's, and needs a longer window.
void RecentMisses::add_of_runtime(double half_widths) {
  constexpr std::size_t kWindow = 300;
  constexpr double kPriorWeight = 20;
  const std::vector<double> latest =
      keep_latest(of_runtimes_, std::clamp(half_widths, -kGreatestScale, kGreatestScale), kWindow);
  const auto scale_at = [&](double share) {
    const double bound = conformal_bound(latest, share);
    return shrink(std::max(kLeastScale, share < 0.5 ? -bound : bound), latest.size(), 1,
                  kPriorWeight);
  };
  scales_.below_runtime = scale_at(0.1);
  scales_.above_runtime = scale_at(0.9);
  scales_.of_safe_limit = scale_at(0.95);
}

std::string RecentMisses::serialize() const {
  std::string text;
  const auto write = [&](std::string_view name, const std::deque<double>& misses) {
    for (const double miss : misses) {
      text += fmt::format("{} {}\n", name, miss);
    }
  };
  for (const Situation situation : all_values<Situation>()) {
    write(name_of(situation), of_rates_[situation]);
  }
  write("runtime", of_runtimes_);
  return text;
}

RecentMisses RecentMisses::deserialize(std::string_view text) {
  RecentMisses misses;
  std::istringstream in{std::string{text}};
  for (std::string name; in >> name;) {
    const std::optional<Situation> situation = from_name<Situation>(name);
    double miss = 0;
    if (!(in >> miss) || (!situation && name != "runtime")) {
      throw std::runtime_error("it is damaged");
    }
    if (situation) {
      misses.add_of_rate(*situation, miss);
    } else {
      misses.add_of_runtime(miss);
    }
  }
  return misses;
}

}  // namespace fleetpulse::throughput
