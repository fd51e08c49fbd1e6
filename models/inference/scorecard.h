#pragma once

#include <cstddef>

namespace fleetpulse::inference {

/// How well some samples were predicted, each by its latency or else by the timing that it has. A
/// missing prediction counts as 100% wrong, and covers nothing.
struct Scorecard {
  std::size_t samples = 0;
  double median_error = 0;  ///< Relative.
  double under_p90 = 0;
  double under_p99 = 0;
};

}  // namespace fleetpulse::inference
