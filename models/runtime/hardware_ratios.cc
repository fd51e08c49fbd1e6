#include "models/runtime/hardware_ratios.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/statistics.h"

namespace fleetpulse::runtime {
namespace {

// How far a log ratio is expected to lie from the one that it is shrunk towards.
constexpr double kFleetVariance = square(1.0);
constexpr double kFamilyVariance = square(0.5);
constexpr double kVariantVariance = square(0.15);

}  // namespace

// The mean is winsorised, so that a few trial runs of seconds do not move it.
void HardwareRatios::Runs::add(double runtime_s) {
  constexpr std::size_t kKept = 200;
  constexpr double kAssumedVariance = square(0.5);
  constexpr double kClippedShare = 0.15;
  if (log_runtimes.size() == kKept) {
    log_runtimes.erase(log_runtimes.begin());
  }
  log_runtimes.push_back(std::log(runtime_s));
  std::vector<double> logs = log_runtimes;
  std::ranges::sort(logs);
  const auto count = static_cast<double>(logs.size());
  const auto clipped = static_cast<std::size_t>(kClippedShare * count);
  std::fill_n(logs.begin(), clipped, logs[clipped]);
  std::fill_n(logs.rbegin(), clipped, logs[logs.size() - 1 - clipped]);
  mean = std::reduce(logs.begin(), logs.end()) / count;
  double squares = kAssumedVariance;
  for (const double each : logs) {
    squares += square(each - mean);
  }
  variance_of_mean = squares / square(count - 2 * static_cast<double>(clipped));
}

void HardwareRatios::pool(const RunsByHardware& family, Key hardware, double sign) {
  const auto here = family.find(hardware);
  for (const auto& [other, there] : family) {
    if (here != family.end() && other != hardware) {
      const double weight =
          sign / (kFamilyVariance + here->second.variance_of_mean + there.variance_of_mean);
      const auto book = [&](Pooled& pooled, double log_ratio) {
        pooled.sum += weight * log_ratio;
        pooled.weight += weight;
      };
      book(fleet_[{hardware, other}], there.mean - here->second.mean);
      book(fleet_[{other, hardware}], here->second.mean - there.mean);
    }
  }
}

void HardwareRatios::add(Family family, Key hardware, double runtime_s) {
  constexpr std::size_t kMaxTypes = 32;  // Pairs of types grow with the square of their number.
  RunsByHardware& own = runs_[family.key];
  if (own.size() == kMaxTypes && !own.contains(hardware)) {
    return;
  }
  pool(own, hardware, -1);
  own[hardware].add(runtime_s);
  pool(own, hardware, 1);
  runs_[learning::combine(family.key, family.variant)][hardware].add(runtime_s);
}

double HardwareRatios::ratio(Family family, Key from, Key to) const {
  const auto pooled = fleet_.find({from, to});
  if (pooled == fleet_.end()) {
    return 1;
  }
  double log_ratio = pooled->second.sum / (pooled->second.weight + 1 / kFleetVariance);
  const auto refine = [&](Key key, double prior_variance) {
    const auto found = runs_.find(key);
    if (found != runs_.end() && found->second.contains(from) && found->second.contains(to)) {
      const Runs& before = found->second.at(from);
      const Runs& after = found->second.at(to);
      log_ratio += (after.mean - before.mean - log_ratio) * prior_variance /
                   (prior_variance + before.variance_of_mean + after.variance_of_mean);
    }
  };
  refine(family.key, kFamilyVariance);
  refine(learning::combine(family.key, family.variant), kVariantVariance);
  return std::exp(log_ratio);
}

}  // namespace fleetpulse::runtime
