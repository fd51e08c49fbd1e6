#include "models/throughput/regret.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/statistics.h"

namespace fleetpulse::throughput {

MeasuredRates::MeasuredRates(std::span<const Sample> attempts, const HardwareCatalog& catalog)
    : catalog_(catalog) {
  absl::flat_hash_map<Key, std::vector<double>> rates;
  for (const Sample& attempt : attempts) {
    if (is_usable(attempt)) {
      rates[make_setup(attempt, catalog).key].push_back(attempt.throughput);
    }
  }
  for (auto& [setup, values] : rates) {
    median_rates_[setup] = median(std::move(values));
  }
}

std::optional<double> MeasuredRates::of(const Sample& attempt) const {
  const auto found = median_rates_.find(make_setup(attempt, catalog_).key);
  return found == median_rates_.end() ? std::nullopt : std::optional{found->second};
}

std::optional<Outcome::Regret> MeasuredRates::regret(const Sample& attempt, const Advice& advice,
                                                     const LookupTable& table) const {
  struct Choice {  // Throughput per cost.
    double measured = 0;
    double looked_up = 0;
  };
  std::vector<Choice> choices;
  Sample elsewhere = attempt;
  for (const Option& option : advice.options) {
    elsewhere.descriptors.hardware = option.hardware;
    const Setup setup = make_setup(elsewhere, catalog_);
    const auto rate = median_rates_.find(setup.key);
    if (rate != median_rates_.end() && option.cost_per_hour > 0) {
      const std::optional<double> looked_up = table.log_rate(setup);
      choices.push_back({rate->second / *option.cost_per_hour,
                         looked_up ? std::exp(*looked_up) / *option.cost_per_hour : 0});
    }
  }
  if (choices.size() < 2) {
    return std::nullopt;
  }
  const double best = std::ranges::max(choices, {}, &Choice::measured).measured;
  return Outcome::Regret{
      .of_model = 1 - choices.front().measured / best,
      .of_lookup_table = 1 - std::ranges::max(choices, {}, &Choice::looked_up).measured / best};
}

}  // namespace fleetpulse::throughput
