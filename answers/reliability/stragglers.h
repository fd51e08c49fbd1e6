#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "answers/selection.h"
#include "models/activity/diagnosis.h"
#include "models/goodput/totals.h"
#include "models/reliability/slowdowns.h"

namespace fleetpulse::answers {

enum class Trouble : std::uint8_t { kHung, kSlow };

}  // namespace fleetpulse::answers

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::Trouble> = names("hung", "slow");

namespace fleetpulse::answers {

struct Straggler {
  std::string cluster;
  std::string job;
  goodput::Labels labels;  ///< With canonical hardware.
  double gpus = 0;
  Trouble trouble = Trouble::kHung;
  reliability::RateBasis basis = reliability::RateBasis::kOwn;
  double speed_ratio = 0;  ///< Current over usual speed; 0 for a hung job.
  Time last_progress;
  std::optional<double> burned_gpu_hours;  ///< Wasted since the job hung.
  std::optional<double> money_per_hour;
  std::optional<activity::GpuName> suspect_gpu;  ///< Of a hung job: the one that differs.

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

struct Hang {
  Time since;
  Duration length;  ///< Without outages of the feed.
  reliability::RateBasis basis = reliability::RateBasis::kOwn;
};

/// Whether a running attempt has hung: by its steps, or else by its GPUs' samples.
std::optional<Hang> hang_of(const state::Snapshot& snapshot, const std::string& cluster,
                            const goodput::RunningAttempt& running);

/// Those of a cluster's running `attempts` that have hung or slowed down, in no fixed order.
std::vector<Straggler> stragglers_among(const state::Snapshot& snapshot, const std::string& cluster,
                                        std::span<const goodput::RunningAttempt* const> attempts);

/// The running jobs that have hung or slowed down. The selection's range is not used.
Stragglers find_stragglers(const state::Snapshot& snapshot, const Selection& selection);

}  // namespace fleetpulse::answers
