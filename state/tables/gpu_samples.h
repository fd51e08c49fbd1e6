#pragma once

// GPU samples, and what is derived from joining them to jobs. state/fold/activity_fold.h writes
// these tables.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "models/activity/diagnosis.h"
#include "models/activity/holds.h"
#include "models/activity/samples.h"
#include "state/tables/table.h"

namespace fleetpulse::state {

/// The sums of an hour, with its minutes left packed until they are needed.
struct ActivityHour {
  activity::HourSummary summary;
  std::string packed_minutes;

  static ActivityHour of(const activity::Minutes& minutes);
  activity::Minutes minutes() const;

  bool operator==(const ActivityHour&) const = default;
};

struct GpuUse {
  std::int64_t sampled_s = 0;
  std::int64_t busy_s = 0;

  /// Start-up alone can leave a GPU idle for minutes, and a first sample may be the last job's.
  bool is_unused() const { return sampled_s >= 600 && busy_s <= 60; }

  bool operator==(const GpuUse&) const = default;
};
using GpuUses = std::map<std::string, GpuUse, std::less<>>;

// Facts

/// By node and hour.
inline constexpr Table<activity::NodeHour, Name, Time> kGpuSamples{'M'};

// Derived from samples and attempts

/// By node and hour, for each row of kGpuSamples: the holds that its samples were booked under.
inline constexpr Table<std::vector<activity::Hold>, Name, Time> kGpuHolds{'\x80'};
/// By job, hour and node: where samples name the job. The values are empty.
inline constexpr Table<std::string, Name, Time, Name> kLabelledHours{'\x81'};
/// By job, the start of its attempt, and hour.
inline constexpr Table<ActivityHour, Name, Time, Time> kJobActivity{'\x82'};
/// By job, the start of its attempt, and node: the use of each GPU.
inline constexpr Table<GpuUses, Name, Time, Name> kJobGpus{'\x83'};
/// By hour, activity::Spare and hardware: the GPUs that were no job's.
inline constexpr Table<ActivityHour, Time, std::int64_t, Name> kSpareActivity{'\x84'};
/// By hour and node, for each row of kGpuSamples: how many GPUs its samples show the node to have.
inline constexpr Table<std::uint64_t, Time, Name> kNodeGpuCounts{'\x85'};
/// By node: the hour at which retention will continue.
inline constexpr Table<Time, Name> kSamplesThinnedUntil{'\x86'};

/// Its labels must be tidy.
template <>
std::string encode(const activity::NodeHour& value);
template <>
activity::NodeHour decode(std::string_view bytes);

/// The nodes that have samples, in order.
std::vector<std::string> sampled_nodes(const View& view, Name cluster);

/// The hours in which the node has samples, of those that overlap `range`.
std::vector<Time> sampled_hours(const View& view, Name cluster, Name node, TimeRange range = {});

/// What is kept of the node's samples in `range`, in time order. Adding them to an empty store
/// gives the same figures.
std::vector<GpuSample> gpu_samples_of(const View& view, Name cluster, Name node, TimeRange range);

/// The attempt's hours that begin before `until`.
std::vector<activity::Hour> load_activity(const View& view, Name cluster, Name job,
                                          Time attempt_start, Time until = kDistantFuture);

}  // namespace fleetpulse::state
