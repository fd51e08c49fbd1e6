#pragma once

// What stays of a cluster's past under `history_days`. These are facts: a rebuild keeps them.
//
// A job that expires is erased like any other, which takes it out of every derived table, and in
// the same commit its totals are added to kKeptTotals. The cluster's totals are therefore always
// the derived ones plus the kept ones, and a new derived table needs nothing but to follow erasure.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/erased_users.h"
#include "models/goodput/totals.h"
#include "models/rules.h"
#include "state/tables/job_timeline.h"
#include "state/tables/table.h"

namespace fleetpulse::state {

/// What expired jobs of one owner and size did in one day of the site's time zone.
struct KeptTotals {
  Time day_end;
  goodput::Totals totals;
  goodput::GpuTime lost_to_infrastructure = 0;
  goodput::GpuTime assumed_lost = 0;  ///< The same for jobs that reported no progress.

  bool operator==(const KeptTotals&) const = default;
};

/// The start of a day. Anything before it may have been dropped.
inline constexpr Table<Time> kExpiredBefore{'3'};
/// By the day's start, hardware, class, team, user and size band.
inline constexpr Table<KeptTotals, Time, Name, Name, Name, Name, std::int64_t> kKeptTotals{'4'};
/// By node and time: the starts of attempts that still matter once their jobs have expired. They
/// show when the node joined, or that a fault was over. The values are empty.
inline constexpr Table<std::string, Name, Time> kKeptStarts{'5'};
/// Present once an attempt that `is_misdated` has expired. The value is empty.
inline constexpr Table<std::string> kKeptMisdated{'6'};

template <>
std::string encode(const KeptTotals& value);
template <>
KeptTotals decode(std::string_view bytes);

/// Adds the job to kKeptTotals, by the days of `zone`. No attempt of it may be open, and it must be
/// erased before the next commit.
void keep_totals_of(Store& store, JobKey job, std::string_view zone, const Rules& rules);

/// Stores the start, and lists it in kStartsByNode under no job.
void keep_start(Store& store, Name cluster, Name node, Time time);
void forget_start(Store& store, Name cluster, Name node, Time time);

struct KeptRow {
  TimeRange day;  ///< The first day begins with the cluster's first event.
  goodput::Labels labels;
  std::int64_t size_band = 0;
  KeptTotals kept;
};

/// Visits the rows whose day begins in `range`. `first_time` is that of the cluster's ClusterInfo.
void scan_kept_totals(const View& view, Name cluster, Time first_time, TimeRange range,
                      const std::function<void(const KeptRow&)>& visit);

std::optional<Time> first_kept_day(const View& view, Name cluster);

/// The keys of the rows whose day is wholly in `range`.
std::vector<std::string> kept_totals_within(const View& view, Name cluster, Time first_time,
                                            TimeRange range);

/// The keys of the rows that name one of `users`.
std::vector<std::string> kept_totals_naming(const View& view, Name cluster,
                                            const ErasedUsers& users);
/// Moves those rows to the labels that the users' jobs would have had.
void mask_kept_totals(Store& store, Name cluster, const ErasedUsers& users);

}  // namespace fleetpulse::state
