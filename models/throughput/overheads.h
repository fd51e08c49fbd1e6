#pragma once

#include <optional>
#include <span>
#include <vector>

#include "models/runtime/distribution.h"
#include "models/throughput/sample.h"

namespace fleetpulse::throughput {

/// All of the job's work, in its unit.
std::optional<double> work_of(const Descriptors& job);

/// The time that an attempt's work takes at its own steady rate. Nothing unless it completed, and
/// its runtime fits that work.
std::optional<double> steady_time_s(const Sample& attempt);

/// How much longer the fleet's completed attempts took than their work at their steady rate:
/// start-up, checkpoints and evaluation. It depends on their length, since start-up does not.
struct Overheads {
  struct Band {
    double log_steady_s = 0;  ///< The median of the band's attempts.
    /// Quantiles of the log of the runtime over the steady time.
    double p10 = 0;
    double p50 = 0;
    double p90 = 0;
  };
  std::vector<Band> bands;  ///< Shortest first. Empty while too few attempts have shown any.

  /// `samples` are oldest first.
  static Overheads learn(std::span<const Sample> samples);

  /// The time that an uninterrupted attempt takes. `bands` must not be empty.
  runtime::Quantiles added_to(const runtime::Quantiles& steady_s) const;
};

}  // namespace fleetpulse::throughput
