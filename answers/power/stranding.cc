#include "answers/power/stranding.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <utility>

#include "answers/power/transient_jobs.h"
#include "base/time_zone.h"
#include "models/power/parent_inference.h"
#include "models/power/topology.h"
#include "state/fold/memo.h"
#include "state/tables/board_energy.h"
#include "state/tables/power_history.h"
#include "state/tables/schema.h"
#include "state/tables/totals.h"

namespace fleetpulse::answers {
namespace {

using power::BoardLoad;
using power::BoardSummary;
using Boards = std::map<std::string, BoardSummary, std::less<>>;

/// Comparing minutes finds a new meter's parent quickly. Comparing hours still finds it when recent
/// loads are flat, or the meter is seldom read.
constexpr Duration kComparedByMinute = 2 * kHour;
constexpr Duration kComparedByHour = 7 * kDay;

/// Bound the memory of the days whose energy is cached.
constexpr Duration kOldestMeteredDayCached = 45 * kDay;
constexpr std::size_t kMostMeteredBoardsCached = 10'000;

/// The recent days that are over and wholly within `range`.
state::MeteredDays cached_days_in(const state::Snapshot& snapshot, std::string_view cluster,
                                  TimeRange range) {
  state::MeteredDays cached{
      ceil_to(std::max(range.from, snapshot.now - kOldestMeteredDayCached), kDay)};
  for (Time day = cached.from; day + kDay <= std::min(range.to, snapshot.now); day += kDay) {
    cached.days.push_back(snapshot.memo->at_revision(
        format_time(day).append(cluster),
        state::kBoardEnergyRevisions.get_or_default(snapshot.store, cluster, day),
        [&] { return state::load_metered_day(snapshot.store, cluster, day); }));
  }
  return cached;
}

/// Each board's last reading of each hour. Empty if there are too many boards to compare.
std::vector<power::Meter> hourly_readings(const state::View& view, std::string_view cluster,
                                          TimeRange range) {
  std::map<std::string, std::vector<PowerReading>, std::less<>> boards;
  state::kBoardHours.scan(view, state::kBoardHours.during(cluster, range),
                          [&](Time, state::Name board, const power::BoardSummary& hour) {
                            boards[std::string{board}].push_back(hour.last);
                            return boards.size() <= power::kMaxMetersCompared;
                          });
  std::vector<power::Meter> meters;
  if (boards.size() <= power::kMaxMetersCompared) {
    for (auto& [board, readings] : boards) {
      meters.push_back({board, std::move(readings)});
    }
  }
  return meters;
}

/// The parents that the configuration names, then those that events name, and then those that the
/// readings up to `newest` show.
SharedHierarchy power_hierarchy(const state::Snapshot& snapshot, std::string_view cluster,
                                Time newest) {
  auto hierarchy = std::make_shared<power::Hierarchy>(
      power::configured_hierarchy(snapshot.site->spec_of(cluster)));
  state::kBoardParents.scan(snapshot.store, state::kBoardParents.under(cluster),
                            [&](state::Name board, const state::StatedParent& stated) {
                              hierarchy->add(std::string{board}, {stated.second});
                            });
  const Time end = newest + Duration{1};
  std::vector meters = hourly_readings(snapshot.store, cluster, {end - kComparedByHour, end});
  if (meters.size() > 2) {
    power::infer_parents(meters, kHour, *hierarchy);
    for (power::Meter& meter : meters) {
      meter.readings = state::power_readings(snapshot.store, cluster, meter.board,
                                             {end - kComparedByMinute, end});
    }
    power::infer_parents(meters, kMinute, *hierarchy);
  }
  return hierarchy;
}

void add_summary(Boards& boards, state::Name board, const BoardSummary& summary) {
  auto known = boards.find(board);
  if (known == boards.end()) {
    known = boards.emplace(board, BoardSummary{}).first;
  }
  known->second.add(summary);
}

/// Stranded power with each board at `load_of(board, summary, spec)`. Retired boards are left out.
/// A null `hierarchy` is worked out.
template <class LoadOf>
power::Stranding strand(const Boards& boards, const state::Snapshot& snapshot,
                        std::string_view cluster, LoadOf load_of,
                        SharedHierarchy hierarchy = nullptr) {
  const Site& site = *snapshot.site;
  Time newest = kDistantPast;
  for (const auto& [board, summary] : boards) {
    newest = std::max(newest, summary.last.time);
  }
  const ClusterSpec& spec = site.spec_of(cluster);
  std::vector<BoardLoad> loads;
  for (const auto& [board, summary] : boards) {
    if (!power::is_retired(spec, board, newest - summary.last.time, site.rules)) {
      loads.push_back(load_of(board, summary, power::board_spec(spec, board)));
    }
  }
  if (!hierarchy && !loads.empty()) {
    hierarchy = power_hierarchy(snapshot, cluster, newest);
  }
  return power::strand(std::move(loads), std::move(hierarchy), spec.racks);
}

/// Each board's summary of its last hour with a reading. For most boards that is one of the newest
/// two hours, and one scan of those is cheaper than a get for each board.
Boards last_hours_of(const state::View& view, std::string_view cluster) {
  std::vector<std::pair<Time, std::string>> last_hours;
  state::kLastBoardHours.scan(
      view, state::kLastBoardHours.under(cluster),
      [&](state::Name board, Time hour) { last_hours.emplace_back(hour, board); });
  Boards boards;
  if (last_hours.empty()) {
    return boards;
  }
  const Time recent = std::ranges::max_element(last_hours)->first - kHour;
  state::kBoardHours.scan(view, state::kBoardHours.starting_at(recent, cluster),
                          [&](Time, state::Name board, const BoardSummary& summary) {
                            boards.insert_or_assign(boards.end(), std::string{board}, summary);
                          });
  for (const auto& [hour, board] : last_hours) {
    if (hour >= recent) {
      continue;
    }
    if (const auto summary = state::kBoardHours.get(view, cluster, hour, board)) {
      boards.emplace(board, *summary);
    }
  }
  return boards;
}

BoardSummary last_day_of(const state::View& view, std::string_view cluster, state::Name board,
                         Time last_reading) {
  BoardSummary day;
  for (Time hour = floor_to(last_reading - kDay, kHour); hour <= last_reading; hour += kHour) {
    if (const auto summary = state::kBoardHours.get(view, cluster, hour, board)) {
      day.add(*summary);
    }
  }
  return day;
}

power::Profile profile_of(const state::Snapshot& snapshot, std::string_view cluster,
                          const power::Stranding& power, std::span<const TimeRange> batches,
                          const power::ProfileOptions& options) {
  const auto read = [&](const std::string& board, TimeRange range) {
    return state::power_readings(snapshot.store, cluster, board, range);
  };
  return power::profile(power, snapshot.site->spec_of(cluster), snapshot.site->rules, batches, read,
                        options);
}

}  // namespace

power::Stranding power_over(const state::Snapshot& snapshot, std::string_view cluster,
                            TimeRange range, SharedHierarchy hierarchy) {
  Boards boards;
  const auto add = [&](Time, state::Name board, const BoardSummary& summary) {
    add_summary(boards, board, summary);
  };
  const state::DaysAndHours parts{range};
  state::scan_board_hours(snapshot.store, cluster, parts.hours_before, add);
  state::kBoardDays.scan(snapshot.store, state::kBoardDays.during(cluster, parts.days), add);
  state::scan_board_hours(snapshot.store, cluster, parts.hours_after, add);
  return strand(boards, snapshot, cluster, power::at_least_headroom, std::move(hierarchy));
}

void add_energy(const state::Snapshot& snapshot, std::string_view cluster, TimeRange range,
                power::Stranding& power) {
  const state::MeteredDays cached = power.boards.size() <= kMostMeteredBoardsCached
                                        ? cached_days_in(snapshot, cluster, range)
                                        : state::MeteredDays{};
  std::vector<std::string_view> names;
  for (BoardLoad& board : power.boards) {
    board.energy_kwh =
        board.has_failed_meter()
            ? std::nullopt
            : state::board_energy_kwh(snapshot.store, cluster, board.board, range, cached);
    if (board.energy_kwh) {
      names.emplace_back(board.board);
    }
  }
  if (names.empty()) {
    return;
  }
  const std::vector parents = power.hierarchy->nest(names);
  auto parent = parents.begin();
  power.energy_kwh = 0;
  for (const BoardLoad& board : power.boards) {
    *power.energy_kwh += board.energy_kwh && !*parent++ ? *board.energy_kwh : 0;
  }
}

power::Stranding power_in_detail(const state::Snapshot& snapshot, std::string_view cluster,
                                 TimeRange range, const power::ProfileOptions& options) {
  Boards boards;
  std::vector<Time> hours;  // The hours that still have every minute's readings.
  const Time detail_from = state::kDetailFrom.get(snapshot.store, cluster).value_or(kDistantPast);
  state::scan_board_hours(snapshot.store, cluster, range,
                          [&](Time start, state::Name board, const BoardSummary& hour) {
                            add_summary(boards, board, hour);
                            if (start >= detail_from && (hours.empty() || hours.back() != start)) {
                              hours.push_back(start);
                            }
                          });
  power::Stranding result = strand(boards, snapshot, cluster, power::at_least_headroom);
  add_energy(snapshot, cluster, range, result);
  if (!result.boards.empty() && !hours.empty()) {
    power::Profile profile =
        profile_of(snapshot, cluster, result, power::batches_of(hours, result.boards), options);
    add_jobs(snapshot, cluster, *result.hierarchy, profile.transients);
    result.profile = std::make_shared<const power::Profile>(std::move(profile));
  }
  return result;
}

power::Profile recent_power_profile(const state::Snapshot& snapshot, std::string_view cluster,
                                    const power::Stranding& now) {
  const Time minute = floor_to(snapshot.now, kMinute);
  const std::array batches{TimeRange{minute - 5 * kMinute, minute + kMinute}};
  return profile_of(snapshot, cluster, now, batches, {.transients = 0});
}

std::map<Time, power::Stranding> power_by_period(const state::Snapshot& snapshot,
                                                 std::string_view cluster,
                                                 std::span<const TimeRange> parts, Duration period,
                                                 const SharedHierarchy& hierarchy) {
  std::map<Time, Boards> periods;
  for (const TimeRange part : parts) {
    state::scan_board_hours(
        snapshot.store, cluster, part,
        [&](Time start, state::Name board, const BoardSummary& hour) {
          add_summary(periods[local_period(start, period, snapshot.site->time_zone).from], board,
                      hour);
        });
  }
  std::map<Time, power::Stranding> result;
  for (const auto& [start, boards] : periods) {
    result.emplace(start, strand(boards, snapshot, cluster, power::at_least_headroom, hierarchy));
  }
  return result;
}

power::Stranding power_now(const state::Snapshot& snapshot, std::string_view cluster) {
  const Boards boards = last_hours_of(snapshot.store, cluster);
  return strand(boards, snapshot, cluster,
                [&](const std::string& board, const BoardSummary& summary, const BoardSpec& spec) {
                  if (snapshot.now - summary.last.time <= snapshot.site->rules.board_silence) {
                    return power::at_last_reading(board, summary, spec);
                  }
                  BoardLoad load = power::at_least_headroom(
                      board, last_day_of(snapshot.store, cluster, board, summary.last.time), spec);
                  load.silent = true;
                  return load;
                });
}

}  // namespace fleetpulse::answers
