#include "models/reliability/lemons.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/reliability/statistics.h"

namespace fleetpulse::reliability {
namespace {

constexpr double kMaxSoundShareOfFlagged = 0.15;
constexpr double kLeastProbability = 0.25;
constexpr std::int64_t kLeastFailures = 3;

// Lemons are a minority, and fail at least this many times as often as sound nodes.
constexpr double kMaxLemonShare = 0.25;
constexpr double kLeastFactor = 4;

// Weak priors, each with its weight in nodes or failures.
constexpr double kPriorShare = 0.01;
constexpr double kPriorShareNodes = 50;
constexpr double kPriorFactor = 8;
constexpr double kPriorFactorFailures = 10;
constexpr double kPriorPoolFailures = 30;

constexpr int kMaxRounds = 100;
/// Fitting stops once a round changes the share of lemons by less than this fraction of it.
constexpr double kSettledShare = 1e-3;

constexpr std::int64_t kLeastUsers = 3;
constexpr double kFalseAlarmsPerCluster = 0.01;

struct Mixture {
  double lemon_share = kPriorShare;
  double lemon_factor = kPriorFactor;
  std::vector<double> failures_per_day;  // Of a sound node, by pool.

  LemonVerdict judge(const NodeExposure& node) const {
    const double expected = failures_per_day[node.pool] * node.days;
    const double log_odds = std::log(lemon_share / (1 - lemon_share)) +
                            static_cast<double>(node.failures) * std::log(lemon_factor) -
                            expected * (lemon_factor - 1);
    return {expected, 1 / (1 + std::exp(-log_odds))};
  }
};

/// The M step of expectation-maximisation: fits the mixture to each node's lemon probability.
Mixture refit(std::span<const NodeExposure> nodes, std::span<const LemonVerdict> verdicts,
              std::size_t pools) {
  std::vector<double> sound_failures(pools);
  std::vector<double> sound_days(pools);
  double lemons = 0;
  double lemon_failures = 0;
  double lemon_expected = 0;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const NodeExposure& node = nodes[index];
    const double lemon = verdicts[index].probability;
    sound_failures[node.pool] += (1 - lemon) * static_cast<double>(node.failures);
    sound_days[node.pool] += (1 - lemon) * node.days;
    lemons += lemon;
    lemon_failures += lemon * static_cast<double>(node.failures);
    lemon_expected += lemon * verdicts[index].expected_failures;
  }

  Mixture fitted{
      .lemon_share = std::min((lemons + kPriorShare * kPriorShareNodes) /
                                  (static_cast<double>(nodes.size()) + kPriorShareNodes),
                              kMaxLemonShare),
      .lemon_factor = std::max((lemon_failures + kPriorFactorFailures) /
                                   (lemon_expected + kPriorFactorFailures / kPriorFactor),
                               kLeastFactor)};
  // Half a failure keeps the rate above zero where every failure is a lemon's.
  const double rate = (std::reduce(sound_failures.begin(), sound_failures.end()) + 0.5) /
                      std::max(std::reduce(sound_days.begin(), sound_days.end()), 1.);
  for (std::size_t pool = 0; pool < pools; ++pool) {
    fitted.failures_per_day.push_back((sound_failures[pool] + kPriorPoolFailures) /
                                      (sound_days[pool] + kPriorPoolFailures / rate));
  }
  return fitted;
}

void flag_likeliest(std::span<const NodeExposure> nodes, std::span<LemonVerdict> verdicts) {
  std::vector<LemonVerdict*> suspects;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (nodes[index].failures >= kLeastFailures &&
        verdicts[index].probability >= kLeastProbability) {
      suspects.push_back(&verdicts[index]);
    }
  }
  std::ranges::stable_sort(suspects, std::greater{}, &LemonVerdict::probability);
  double flagged = 0;
  double expected_sound = 0;
  for (LemonVerdict* const suspect : suspects) {
    expected_sound += 1 - suspect->probability;
    if (expected_sound > kMaxSoundShareOfFlagged * ++flagged) {
      return;
    }
    suspect->is_lemon = true;
  }
}

}  // namespace

std::vector<LemonVerdict> find_lemons(std::span<const NodeExposure> nodes) {
  if (nodes.empty()) {
    return {};
  }
  const std::size_t pools = std::ranges::max(nodes, {}, &NodeExposure::pool).pool + 1;
  std::vector<LemonVerdict> verdicts(nodes.size());
  double share_before = 0;
  for (int round = 0; round < kMaxRounds; ++round) {
    const Mixture mixture = refit(nodes, verdicts, pools);
    std::ranges::transform(nodes, verdicts.begin(),
                           [&](const NodeExposure& node) { return mixture.judge(node); });
    if (std::abs(mixture.lemon_share - share_before) < kSettledShare * share_before) {
      break;
    }
    share_before = mixture.lemon_share;
  }
  flag_likeliest(nodes, verdicts);
  return verdicts;
}

bool kills_jobs(const JobDeaths& deaths, std::size_t nodes) {
  return deaths.users >= kLeastUsers && poisson_tail(deaths.count, 2 * deaths.expected) <
                                            kFalseAlarmsPerCluster / static_cast<double>(nodes);
}

}  // namespace fleetpulse::reliability
