#pragma once

#include <span>

#include "models/runtime/precedents.h"

// Reading weighted precedents as a distribution. They are shortest first, and never empty.

namespace fleetpulse::runtime {

struct Quantiles {
  double p10 = 0;
  double p50 = 0;
  double p90 = 0;

  bool operator==(const Quantiles&) const = default;
};

/// The time on the machine that `share` of the weight lies at or below.
double runtime_quantile(std::span<const Precedent> precedents, double share);

/// The same for the time that the work needs, by Kaplan and Meier's estimator: an attempt that was
/// cut short passes its weight to those that ran longer.
double work_quantile(std::span<const Precedent> precedents, double share);

/// How long something lasts that is known only to have lasted `elapsed_s`: half of such jobs last
/// twice as long, a tenth ten times as long.
constexpr double outlasting_quantile(double elapsed_s, double share) {
  return elapsed_s / (1 - share);
}

/// Whole minutes, as schedulers take them, with a little room for a run that is merely slower.
double as_limit(double work_s);

}  // namespace fleetpulse::runtime
