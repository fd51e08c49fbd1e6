#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace fleetpulse::throughput {

/// A prediction beside what then happened.
struct Outcome {
  bool predicted = false;
  bool measured = false;  ///< Whether the attempt had a steady rate to compare with.
  /// Logs of predicted over actual; nothing if either is missing.
  std::optional<double> error;
  std::optional<double> lookup_table_error;
  bool in_interval = false;

  double gpu_hours = 0;
  double cost = 0;    ///< 0 unless the attempt's hardware had a price and a prediction.
  double saving = 0;  ///< The part of `cost` that the first-ranked hardware would have saved.

  /// The share of the best measured throughput per cost that following a ranking gives up.
  struct Regret {
    double of_model = 0;
    double of_lookup_table = 0;
  };
  std::optional<Regret> regret;  ///< Known only in a backtest.

  /// A missing prediction counts as 100% wrong.
  static double relative(const std::optional<double>& log_error);
};

/// How well some attempts were predicted. A figure that has nothing to rest on is absent.
struct Scorecard {
  std::size_t attempts = 0;

  std::size_t measured_attempts = 0;
  std::optional<double> median_error;  ///< Relative.
  std::optional<double> lookup_table_median_error;
  std::optional<double> interval_coverage;  ///< Among the attempts that had a prediction.

  double gpu_hours = 0;
  std::optional<double> gpu_hours_covered;  ///< The share that had a prediction.
  std::optional<double> cost;
  std::optional<double> saving_ratio;

  std::size_t choices = 0;  ///< Attempts with a regret.
  std::optional<double> mean_regret;
  std::optional<double> lookup_table_mean_regret;
};

Scorecard summarize(std::span<const Outcome> outcomes);

}  // namespace fleetpulse::throughput
