#pragma once

#include <span>

#include "models/throughput/history.h"

namespace fleetpulse::throughput {

/// Fills in a request from its workload's earlier runs, so that it need say only what differs.
class WorkloadDefaults {
 public:
  /// `runs` are one workload's, oldest first, and outlive this object.
  explicit WorkloadDefaults(std::span<const Run> runs);

  /// Fills in each field that `job` leaves out and that every run stated. Values come from the
  /// latest of the runs most like `job`, and the batch keeps its size per GPU.
  void complete(Descriptors& job) const;

  /// The cap of the latest run on `hardware`, if every run there had one.
  std::optional<double> usual_cap_watts(std::string_view hardware) const;

 private:
  const Descriptors& most_like(const Descriptors& job) const;

  std::span<const Run> runs_;
  Descriptors always_stated_;
};

}  // namespace fleetpulse::throughput
