#include "models/feeds/clock_shift.h"

#include <algorithm>
#include <boost/math/special_functions/gamma.hpp>

namespace fleetpulse::feeds {
namespace {

constexpr Duration kStep = 30 * kMinute;
/// A job fails within this long after its fault. A collective's default timeout is 10 minutes.
constexpr Duration kLongestDelay = 12 * kMinute;
constexpr std::size_t kFewestMatches = 3;
constexpr double kMostFalseAlarms = 0.01;

std::size_t matches_at(Duration late_by, std::span<const FaultAndFailures> faults) {
  return std::ranges::count_if(faults, [&](const FaultAndFailures& each) {
    const Time time = each.fault - late_by;
    const auto failure = std::ranges::lower_bound(each.failures, time - kMinute);
    return failure != each.failures.end() && *failure <= time + kLongestDelay;
  });
}

}  // namespace

std::optional<ClockShift> find_clock_shift(std::span<const FaultAndFailures> faults) {
  ClockShift best;
  std::size_t total = 0;
  double shifts = 0;
  for (Duration shift = -kGreatestShift; shift <= kGreatestShift; shift += kStep) {
    const std::size_t matched = matches_at(shift, faults);
    best = matched > best.faults_matched ? ClockShift{shift, matched} : best;
    total += matched;
    ++shifts;
  }
  if (best.faults_matched < std::max(kFewestMatches, 2 * matches_at({}, faults))) {
    return std::nullopt;
  }
  // The other shifts show how many matches chance gives. This is the Poisson tail beyond the best.
  const double by_chance = static_cast<double>(total - best.faults_matched + 1) / (shifts - 1);
  const double tail = boost::math::gamma_p(static_cast<double>(best.faults_matched), by_chance);
  return tail * shifts < kMostFalseAlarms ? std::optional{best} : std::nullopt;
}

}  // namespace fleetpulse::feeds
