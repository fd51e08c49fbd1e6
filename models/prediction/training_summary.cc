#include "models/prediction/training_summary.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace fleetpulse::prediction {

void remember_name(const std::string& name, HardwareNames& names) {
  constexpr std::size_t kMaxNames = 256;
  if (names.size() < kMaxNames) {
    names.try_emplace(fold_case(name), name);
  }
}

HardwareNames commonest_names(const HardwareCounts& counts) {
  std::vector<std::pair<std::string, std::size_t>> ranked{counts.begin(), counts.end()};
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& each) { return each.second; });
  HardwareNames names;
  for (const auto& [name, count] : ranked) {
    remember_name(name, names);
  }
  return names;
}

learning::Key fingerprint(const HardwareCatalog& catalog) {
  using learning::combine;
  using learning::key_of;
  learning::Key key = 0;
  for (const auto& [name, spec] : catalog.specs()) {
    key = combine(key, key_of(name));
    for (const auto& figure : {spec.memory_gb, spec.tflops, spec.bandwidth_gbs}) {
      key = combine(key, key_of(figure.value_or(0)));
    }
    for (const std::string& alias : spec.aliases) {
      key = combine(key, key_of(alias));
    }
  }
  return key;
}

}  // namespace fleetpulse::prediction
