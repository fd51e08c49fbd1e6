#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.h"
#include "base/time.h"

namespace fleetpulse {

/// A calendar period in the site's time zone. A week begins on Monday.
enum class BudgetPeriod : std::uint8_t { kDaily, kWeekly, kMonthly, kQuarterly, kYearly };
template <>
inline constexpr auto kNames<BudgetPeriod> = names("day", "week", "month", "quarter", "year");

/// A team's claim on GPU time: a `weight` among its siblings, or `gpu_hours` in each `period`.
struct Budget {
  std::string team;
  std::string cluster;  ///< Empty means every cluster, each on its own.
  std::optional<double> weight;
  std::optional<double> gpu_hours;
  BudgetPeriod period = BudgetPeriod::kMonthly;
  std::optional<Time> from;

  bool operator==(const Budget&) const = default;
};

/// How GPU time is counted and the queue is advised. docs/share.md says where each one applies.
struct ShareSettings {
  double default_weight = 1;       ///< The joint weight of unbudgeted teams, at each level.
  std::string reference_hardware;  ///< If set, GPU time is weighted by price against this type.
  std::vector<std::string> priorities;  ///< The site's priority names, lowest first.

  Duration half_life = 7 * kDay;
  Duration max_min_runtime = 8 * kHour;  ///< A cap, and the default for a job.
  Duration max_wait = 7 * kDay;          ///< At the head of a team's queue.

  double debug_max_gpus = 8;
  Duration debug_max_runtime = kHour;
  double debug_lane_ratio = 0.05;  ///< The most of a cluster that the fast lane fills.

  Duration squat_after = 30 * kMinute;
  double squat_gpu_util = 0.05;

  bool operator==(const ShareSettings&) const = default;
};

}  // namespace fleetpulse
