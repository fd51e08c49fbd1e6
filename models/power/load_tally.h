#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "models/power/profile.h"

namespace fleetpulse::power {

/// Builds the profile of one load from its minutes. It holds 2% of them at most.
class LoadTally {
 public:
  LoadTally(std::size_t most_minutes, std::size_t steps);

  void add(const Movement& minute, std::size_t step);
  LoadProfile finish() &&;

 private:
  /// Drops all but the `count` greatest loads, and returns the least of those.
  double keep_greatest(std::size_t count);

  LoadProfile profile_;
  std::size_t loads_needed_;
  std::vector<double> greatest_loads_;
  std::optional<double> least_kept_;
};

}  // namespace fleetpulse::power
