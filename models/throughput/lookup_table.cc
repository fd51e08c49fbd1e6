#include "models/throughput/lookup_table.h"

#include <array>
#include <cmath>

#include "base/statistics.h"

namespace fleetpulse::throughput {
namespace {

/// The most specific first.
std::array<Key, 3> entries_of(const Setup& setup) {
  const Key unit = learning::key_of(setup.descriptors.unit);
  const Key model = learning::combine(unit, learning::key_of(setup.descriptors.model));
  return {learning::combine(model, setup.hardware), model, unit};
}

}  // namespace

LookupTable LookupTable::learn(std::span<const Run> runs) {
  absl::flat_hash_map<Key, std::vector<double>> rates;
  for (const Run& run : runs) {
    for (const Key entry : entries_of(*run.setup)) {
      rates[entry].push_back(run.log_rate - std::log(*run.setup->descriptors.gpus));
    }
  }
  LookupTable table;
  for (auto& [entry, values] : rates) {
    table.log_rates_per_gpu[entry] = median(std::move(values));
  }
  return table;
}

std::optional<double> LookupTable::log_rate(const Setup& setup) const {
  for (const Key entry : entries_of(setup)) {
    if (const auto found = log_rates_per_gpu.find(entry); found != log_rates_per_gpu.end()) {
      return found->second + std::log(*setup.descriptors.gpus);
    }
  }
  return std::nullopt;
}

}  // namespace fleetpulse::throughput
