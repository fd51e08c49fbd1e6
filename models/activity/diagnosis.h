#pragma once

// Tells from an attempt's own samples whether it is idle, hung or slow.
//
// A rank that waits in a collective spins, so its GPU shows full utilisation while it draws little
// power and its tensor cores rest. So do the ranks that wait for a checkpoint to be written: only
// the length of the wait, against the attempt's earlier ones, tells the two apart.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/activity/sums.h"
#include "models/goodput/attempt.h"
#include "models/site.h"

namespace fleetpulse::activity {

/// How hard the GPUs that are not idle work, on average. Each is 0 where it is unknown.
struct Effort {
  double watts = 0;
  double tensor_percent = 0;

  bool operator==(const Effort&) const = default;
};

/// Enough of an hour that most questions need not read its minutes.
struct HourSummary {
  Sums total;
  Effort sustained;                     ///< The most that was kept up for a few minutes.
  std::optional<Effort> lowest_pegged;  ///< The least of any minute at full utilisation.

  bool operator==(const HourSummary&) const = default;
};

HourSummary summarize(const Minutes& minutes);

struct Hour {
  Time start;
  HourSummary summary;
  std::function<Minutes()> minutes;
};

/// The hours in which an attempt has samples, in order, from its start.
using History = std::span<const Hour>;

/// When the attempt was hung, in order. The times are whole minutes.
std::vector<TimeRange> find_hangs(const goodput::Attempt& attempt, History history,
                                  const Rules& rules);

/// At most one of the first three is set.
struct Diagnosis {
  std::optional<Time> hung_since;
  std::optional<Time> idle_since;     ///< For the site's `squat_after` or longer.
  std::optional<double> speed_ratio;  ///< Of a slow attempt: its effort over its usual effort.
  Time last_sampled;                  ///< The end of the last minute with samples.
  bool is_busy = false;               ///< In that minute.
};

/// How the attempt was doing at `time`, which is now or its end. Absent unless about half of its
/// GPUs, or more, were sampled shortly before.
std::optional<Diagnosis> diagnose(const goodput::Attempt& attempt, History history, Time time,
                                  const Site& site);

struct GpuName {
  std::string node;
  std::string gpu;

  auto operator<=>(const GpuName&) const = default;
};

/// One of the GPUs that a hung attempt has used, with its samples since the hang began.
struct HungGpu {
  GpuName name;
  Sums sums;
};

/// The GPU that most differs from the rest: one that stopped answering, else one that does not
/// spin, else one that draws far more or less. Absent if none stands out.
std::optional<GpuName> odd_one_out(std::span<const HungGpu> gpus);

}  // namespace fleetpulse::activity
