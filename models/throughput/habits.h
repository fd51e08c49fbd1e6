#pragma once

#include <span>
#include <string>

#include "models/throughput/history.h"

namespace fleetpulse::throughput {

/// Lets a request say only what differs from the workload's last run.
class Habits {
 public:
  /// `runs` are one workload's, oldest first, and outlive this object.
  explicit Habits(std::span<const Run> runs);

  /// Fills in what `job` leaves out and every run stated, so that its absence cannot mean anything.
  /// Values come from the latest of the runs most like `job`; the batch keeps its size per GPU.
  void complete(Descriptors& job) const;

 private:
  const Descriptors& most_like(const Descriptors& job) const;

  std::span<const Run> runs_;
  Descriptors always_stated_;
};

}  // namespace fleetpulse::throughput
