#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "models/goodput/account.h"

namespace fleetpulse::goodput {

/// What one interruption cost: the recovery, lost and degraded time that it caused, and the startup
/// that followed it. Repeats add to the cost of the first interruption with their fault.
struct Cost {
  std::size_t attempt = 0;
  Interruption interruption;
  EnumMap<Bucket, GpuTime> buckets;
};

/// Charges one job's slices to its interruptions.
class CostSheet {
 public:
  /// `accounts` must outlive the sheet.
  explicit CostSheet(const Accounts& accounts);

  /// Takes every slice of the job once, those of tails too, in any order.
  void charge(const Slice& slice);

  /// In time order.
  const std::vector<Cost>& costs() const { return costs_; }
  /// All that has been charged to infrastructure interruptions so far.
  GpuTime infrastructure() const { return infrastructure_; }

 private:
  /// A Stretch of any of the job's attempts.
  struct JobStretch {
    Time from;
    std::int64_t first_step = 0;
    bool is_new_training = false;
    std::optional<std::size_t> ended_by;  // A position in `costs_`, as are the others below.
  };

  std::optional<std::size_t> cause_of_startup(const Slice& slice, std::size_t attempt) const;
  void charge_lost(const Slice& slice, std::int64_t kept_step, GpuTime lost);
  void add(std::optional<std::size_t> cost, Bucket bucket, GpuTime time);
  std::vector<JobStretch>::const_iterator stretch_at(Time time) const;

  const Accounts& accounts_;
  std::vector<Cost> costs_;
  std::vector<JobStretch> stretches_;
  std::vector<std::optional<std::size_t>> ended_by_;  // For each attempt.
  std::map<Time, std::size_t> degraded_from_;
  GpuTime infrastructure_ = 0;
};

}  // namespace fleetpulse::goodput
