#pragma once

#include <map>
#include <optional>
#include <span>

#include "models/throughput/history.h"

namespace fleetpulse::throughput {

/// The baseline that a site would otherwise keep: the median rate per GPU by model type and
/// hardware, else by model type, else over all jobs of the unit.
struct LookupTable {
  std::map<Key, double> log_rates_per_gpu;

  static LookupTable learn(std::span<const Run> runs);
  std::optional<double> log_rate(const Setup& setup) const;
};

}  // namespace fleetpulse::throughput
