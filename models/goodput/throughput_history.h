#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "models/goodput/account.h"

namespace fleetpulse::goodput {

/// One progress report, or the last of several with their mean rates.
struct ThroughputPoint {
  Time time;
  std::optional<std::int64_t> step;  ///< Absent for a throughput that came with an end.
  std::optional<double> throughput;  ///< As reported, else from steps and the batch size.
  std::optional<double> steps_per_s;
  std::optional<double> gpu_util;
};

/// How one job's throughput changed over its life.
class ThroughputHistory {
 public:
  /// Takes the job's events, latest first.
  void add(const JobEvent& event);

  /// The job's progress reports in time order, as at most `max_points` means of neighbours.
  std::vector<ThroughputPoint> points(const Accounts& accounts, std::size_t max_points) const;

 private:
  struct Report {
    ThroughputPoint point;
    bool is_resume = false;
  };

  /// Works out each report's rate of steps since the last one that moved, in the same attempt.
  std::vector<ThroughputPoint> with_rates(const Accounts& accounts) const;

  std::vector<Report> reports_;
};

}  // namespace fleetpulse::goodput
