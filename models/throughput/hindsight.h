#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>

#include "models/throughput/review.h"

namespace fleetpulse::throughput {

/// How fast each setup turned out to be, over a whole history: the judge of rankings.
class Hindsight {
 public:
  /// `catalog` outlives this object.
  Hindsight(std::span<const Sample> attempts, const HardwareCatalog& catalog);

  /// Chooses among those priced options of `advice` on which the attempt's workload ever ran in the
  /// same configuration. Nothing if there are fewer than two.
  std::optional<Outcome::Regret> regret(const Sample& attempt, const Advice& advice,
                                        const LookupTable& table) const;

 private:
  const HardwareCatalog& catalog_;
  absl::flat_hash_map<Key, double> median_rates_;  ///< By setup.
};

}  // namespace fleetpulse::throughput
