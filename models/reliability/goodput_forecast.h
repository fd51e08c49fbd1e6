#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "models/rules.h"

namespace fleetpulse::reliability {

/// GPU time, interruptions and their cost, for jobs of one size, cluster and hardware type.
struct JobGroupTotals {
  std::string cluster;
  std::string hardware;  ///< Canonical; empty where it is not known.
  double gpus = 1;       ///< The size of the jobs, as `size_band` gives it.
  double gpu_hours = 0;
  double interruptions = 0;  ///< Infrastructure only, here and below.

  // The part of the above in which trainers reported progress.
  double reported_gpu_hours = 0;
  double productive_gpu_hours = 0;
  double costed_interruptions = 0;
  double cost_gpu_hours = 0;
  double cost_hours = 0;  ///< Each cost over its job's GPUs, summed.
};

/// The two terms of the forecast that do not depend on the rate of interruptions.
struct ForecastTerms {
  double steady_goodput = 1;  ///< With no infrastructure interruption.
  double hours_per_interruption = 0.5;
};

/// The terms to use when no trainer reports progress. The report's estimated goodput assumes the
/// same.
ForecastTerms assumed_terms(const Rules& rules);

/// The power of two, from 1 up, that `gpus` rounds up to.
double size_band(double gpus);
/// "1", "2", "3-4", "5-8".
std::string size_band_name(double band);

/// The goodput that a job can expect, from its size and its hardware's record:
///
///     steady goodput × exp(−interruptions an hour × hours that each costs)
///
/// The rate is the hardware's, shrunk towards the fleet's where evidence is thin. The other two
/// terms are those of jobs of that size on any hardware, so that only the rate tells two pools
/// apart.
class GoodputForecast {
 public:
  /// Forecasts nothing.
  GoodputForecast() = default;
  GoodputForecast(std::span<const JobGroupTotals> groups, ForecastTerms assumed);

  /// An empty `cluster` means any. Both results are absent until the fleet has had an
  /// infrastructure interruption, and where `gpus` is not positive.
  std::optional<double> expected_goodput(std::string_view cluster,
                                         std::string_view canonical_hardware, double gpus) const;
  std::optional<double> interruptions_per_hour(std::string_view cluster,
                                               std::string_view canonical_hardware,
                                               double gpus) const;

 private:
  struct Record {
    double gpu_hours = 0;
    double interruptions = 0;
  };

  ForecastTerms terms_at(double gpus) const;

  Record fleet_;
  std::map<std::string, Record, std::less<>> by_hardware_;
  std::map<std::pair<std::string, std::string>, Record> by_cluster_and_hardware_;
  ForecastTerms fleet_terms_;
  std::map<double, ForecastTerms> terms_by_size_;
};

}  // namespace fleetpulse::reliability
