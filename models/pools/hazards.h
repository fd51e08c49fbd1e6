#pragma once

// A discrete-time survival model of waits. Time since submission is cut into bins, each 1.41 times
// as long as the last, and a logistic regression gives the chance that a job which is still waiting
// starts within a bin. It learns online, and from jobs that have not started too.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "models/runtime/distribution.h"

namespace fleetpulse::pools {

inline constexpr int kWaitBins = 46;  ///< The last ends after 97 days.

int bin_of(double wait_s);
double bin_start_s(int bin);

/// What the regression knows of one job.
struct Evidence {
  static constexpr std::size_t kEstimates = 12;
  static constexpr std::size_t kTraits = 6;
  static constexpr int kTraitValues = 16;

  /// The bins of rough estimates of the wait. The first is trusted until something is learned.
  std::array<std::optional<std::int8_t>, kEstimates> estimates;
  std::array<std::uint8_t, kTraits> traits{};  ///< Categories, each below `kTraitValues`.
};

class Hazards {
 public:
  Hazards();

  /// Learns whether a job that was waiting at the start of `bin` started within it.
  void learn(const Evidence& job, int bin, bool started);

  /// The quantiles of the whole wait of a job that has waited `waited_s` so far.
  runtime::Quantiles quantiles(const Evidence& job, double waited_s) const;

 private:
  struct Weight {
    float value = 0;
    float squared_gradients = 0;
  };
  using Terms = std::array<std::size_t, Evidence::kEstimates + Evidence::kTraits>;

  static Terms terms_of(const Evidence& job, int bin);
  double chance(const Terms& terms) const;

  std::vector<Weight> weights_;
};

}  // namespace fleetpulse::pools
