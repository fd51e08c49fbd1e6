#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "answers/selection.h"
#include "models/goodput/totals.h"

namespace fleetpulse::answers {

/// A job is slow below this share of its usual rate.
inline constexpr double kSlowBelow = 0.75;

enum class Trouble : std::uint8_t { kHung, kSlow };

}  // namespace fleetpulse::answers

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::Trouble> = names("hung", "slow");

namespace fleetpulse::answers {

/// What a job's rate is held against: its own since it last resumed, or its workload's earlier
/// attempts with the same hardware and shape.
enum class RateBasis : std::uint8_t { kOwn, kWorkload };

struct Straggler {
  std::string cluster;
  std::string job;
  goodput::Labels labels;  ///< With canonical hardware.
  double gpus = 0;
  Trouble trouble = Trouble::kHung;
  RateBasis basis = RateBasis::kOwn;
  double speed_ratio = 0;
  Time last_progress;
  std::optional<double> burned_gpu_hours;  ///< Since it hung.
  std::optional<double> money_per_hour;

  /// GPU-hours wasted each hour.
  double burning_gpus() const { return gpus * (1 - speed_ratio); }
};

struct TroubleTotals {
  std::int64_t jobs = 0;
  double gpus = 0;
  double largest_gpus = 0;
  double burning_gpus = 0;
  double burned_gpu_hours = 0;
};

struct Stragglers {
  EnumMap<Trouble, TroubleTotals> totals;
  std::vector<Straggler> jobs;  ///< Most wasteful first, up to the limit.
};

/// The running jobs that have hung or slowed down. The selection's range is not used.
Stragglers find_stragglers(const state::Snapshot& snapshot, const Selection& selection);

}  // namespace fleetpulse::answers

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::RateBasis> = names("own", "workload");
