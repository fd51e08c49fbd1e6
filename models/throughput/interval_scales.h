#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "models/throughput/unit_model.h"

namespace fleetpulse::throughput {

/// What the half-widths of intervals are multiplied by, on a log scale.
struct IntervalScales {
  EnumMap<Situation, double> log_of_rate;
  /// These three are for the runtime of an uninterrupted attempt. The last reaches its P95, so that
  /// a safe limit allows for a tail that is heavier than a log-normal's.
  double below_runtime = 1;
  double above_runtime = 1;
  double of_safe_limit = 1;
};

/// How one prediction missed, in half-widths of the unscaled interval.
struct Miss {
  Situation situation{};
  double of_rate = 0;                ///< A size.
  std::optional<double> of_runtime;  ///< Negative if the attempt was shorter than predicted.
};

/// Cross-validation cannot see a fleet move on to new models, scales and hardware. This follows the
/// errors of predictions that were really made ahead of time, and scales intervals until they hold
/// as many of the latest as they promise. Not thread-safe.
class RecentMisses {
 public:
  void add(const Miss& miss);

  const IntervalScales& scales() const { return scales_; }

  std::string serialize() const;
  /// Throws std::runtime_error if the text is damaged.
  static RecentMisses deserialize(std::string_view text);

 private:
  void add_of_rate(Situation situation, double half_widths);
  void add_of_runtime(double half_widths);

  EnumMap<Situation, std::deque<double>> of_rates_;
  std::deque<double> of_runtimes_;
  IntervalScales scales_;
};

}  // namespace fleetpulse::throughput
