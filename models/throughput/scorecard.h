#pragma once

#include <cstddef>

namespace fleetpulse::throughput {

/// How well some attempts were predicted. A missing prediction counts as 100% wrong.
struct Scorecard {
  std::size_t attempts = 0;
  double predicted_ratio = 0;
  double median_error = 0;  ///< Relative.
  double lookup_table_median_error = 0;
  double interval_coverage = 0;  ///< Among the attempts that were predicted.
};

}  // namespace fleetpulse::throughput
