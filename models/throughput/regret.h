#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>

#include "models/throughput/evaluation.h"

namespace fleetpulse::throughput {

/// The measured median rate of each setup over a whole history. Backtests judge rankings by it.
class MeasuredRates {
 public:
  /// `catalog` outlives this object.
  MeasuredRates(std::span<const Sample> attempts, const HardwareCatalog& catalog);

  /// The rate of the attempt's setup, if that was ever measured.
  std::optional<double> of(const Sample& attempt) const;

  /// How much throughput per cost the ranking in `advice` gives up, and how much `table`'s does.
  /// Only priced options on which the attempt's workload ran in the same configuration count.
  /// Nothing if there are fewer than two.
  std::optional<Outcome::Regret> regret(const Sample& attempt, const Advice& advice,
                                        const LookupTable& table) const;

 private:
  const HardwareCatalog& catalog_;
  absl::flat_hash_map<Key, double> median_rates_;  ///< By setup.
};

}  // namespace fleetpulse::throughput
