#include "models/pools/hazards.h"

#include <algorithm>
#include <cmath>

namespace fleetpulse::pools {
namespace {

/// An estimate has a weight for each distance from its bin, up to this many bins either way, and
/// one more for when it is absent.
constexpr int kReach = 6;
constexpr std::size_t kWeightsPerEstimate = 2 * kReach + 2;
constexpr std::size_t kWeightsPerTrait = std::size_t{Evidence::kTraitValues} * kWaitBins;
constexpr std::size_t kFirstTraitWeight = Evidence::kEstimates * kWeightsPerEstimate;

/// Log odds by distance from the first estimate: a job seldom starts before it, and soon after.
constexpr std::array<float, 2 * kReach + 1> kPriorLogOdds{-6, -5, -4, -4, -3, -2, 0,
                                                          -1, -1, -1, -1, -1, -1};

}  // namespace

int bin_of(double wait_s) {
  return static_cast<int>(std::min(2 * std::log2(1 + std::max(wait_s, 0.)), kWaitBins - 1.));
}

double bin_start_s(int bin) {
  return std::exp2(bin / 2.) - 1;
}

Hazards::Hazards() : weights_(kFirstTraitWeight + Evidence::kTraits * kWeightsPerTrait) {
  for (std::size_t index = 0; index < kPriorLogOdds.size(); ++index) {
    weights_[index].value = kPriorLogOdds[index];
  }
}

Hazards::Terms Hazards::terms_of(const Evidence& job, int bin) {
  Terms terms;
  for (std::size_t index = 0; index < Evidence::kEstimates; ++index) {
    const std::optional<std::int8_t>& estimate = job.estimates[index];
    const int distance = estimate ? std::clamp(bin - *estimate, -kReach, kReach) : kReach + 1;
    terms[index] = index * kWeightsPerEstimate + static_cast<std::size_t>(distance + kReach);
  }
  for (std::size_t index = 0; index < Evidence::kTraits; ++index) {
    terms[Evidence::kEstimates + index] = kFirstTraitWeight + index * kWeightsPerTrait +
                                          std::size_t{job.traits[index]} * kWaitBins +
                                          static_cast<std::size_t>(bin);
  }
  return terms;
}

double Hazards::chance(const Terms& terms) const {
  float log_odds = 0;
  for (const std::size_t term : terms) {
    log_odds += weights_[term].value;
  }
  return 1 / (1 + std::exp(-static_cast<double>(log_odds)));
}

/// An AdaGrad step that slowly forgets old gradients, so that a change of policy is still learned.
void Hazards::learn(const Evidence& job, int bin, bool started) {
  constexpr float kRate = 0.2F;
  constexpr float kMemory = 0.9999F;
  const Terms terms = terms_of(job, bin);
  const auto gradient = static_cast<float>((started ? 1 : 0) - chance(terms));
  for (const std::size_t term : terms) {
    Weight& weight = weights_[term];
    weight.squared_gradients = kMemory * weight.squared_gradients + gradient * gradient;
    weight.value += kRate * gradient / std::sqrt(1 + weight.squared_gradients);
  }
}

runtime::Quantiles Hazards::quantiles(const Evidence& job, double waited_s) const {
  constexpr std::array kLevels{0.1, 0.5, 0.9};
  std::array<double, 3> found{};
  found.fill(std::max(bin_start_s(kWaitBins), waited_s));
  std::size_t next = 0;
  double started = 0;
  for (int bin = bin_of(waited_s); bin < kWaitBins && next < kLevels.size(); ++bin) {
    const double within = (1 - started) * chance(terms_of(job, bin));
    for (; next < kLevels.size() && started + within > kLevels[next]; ++next) {
      const double from_s = std::max(bin_start_s(bin), waited_s);
      const double to_s = std::max(bin_start_s(bin + 1), from_s);
      found[next] = std::lerp(from_s, to_s, (kLevels[next] - started) / within);
    }
    started += within;
  }
  return {found[0], found[1], found[2]};
}

}  // namespace fleetpulse::pools
