#include "daemon/query/power.h"

#include <algorithm>
#include <string>

#include "state/schema.h"

namespace fleetpulse::query {
namespace {

using power::BoardLoad;
using power::BoardSummary;
using Boards = std::map<std::string, BoardSummary, std::less<>>;

void add_hour(Boards& boards, state::Name board, const BoardSummary& hour) {
  auto known = boards.find(board);
  if (known == boards.end()) {
    known = boards.emplace(board, BoardSummary{}).first;
  }
  known->second.add(hour);
}

/// Stands each board where `load_of(board, summary, spec)` says, but for those that the cluster has
/// gone on without: they were renamed or removed.
template <class LoadOf>
power::Stranding strand(const Boards& boards, const Site& site, std::string_view cluster,
                        LoadOf load_of) {
  Time newest = kDistantPast;
  for (const auto& [board, summary] : boards) {
    newest = std::max(newest, summary.last.time);
  }
  std::vector<BoardLoad> loads;
  for (const auto& [board, summary] : boards) {
    const BoardSpec* const spec = site.find_board(cluster, board);
    if (spec != nullptr || newest - summary.last.time <= site.rules.board_removal) {
      loads.push_back(load_of(board, summary, spec != nullptr ? *spec : BoardSpec{}));
    }
  }
  return power::strand(std::move(loads));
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

}  // namespace

power::Stranding power_over(const pipeline::Snapshot& snapshot, std::string_view cluster,
                            TimeRange range) {
  Boards boards;
  state::kBoardHours.scan(
      snapshot.store, state::kBoardHours.during(cluster, range),
      [&](Time, state::Name board, const BoardSummary& hour) { add_hour(boards, board, hour); });
  return strand(boards, *snapshot.site, cluster, power::at_least_headroom);
}

std::map<Time, power::Stranding> power_by_period(const pipeline::Snapshot& snapshot,
                                                 std::string_view cluster, TimeRange range,
                                                 Duration period) {
  std::map<Time, Boards> periods;
  state::kBoardHours.scan(snapshot.store, state::kBoardHours.during(cluster, range),
                          [&](Time start, state::Name board, const BoardSummary& hour) {
                            add_hour(periods[floor_to(start, period)], board, hour);
                          });
  std::map<Time, power::Stranding> result;
  for (const auto& [start, boards] : periods) {
    result.emplace(start, strand(boards, *snapshot.site, cluster, power::at_least_headroom));
  }
  return result;
}

power::Stranding power_now(const pipeline::Snapshot& snapshot, std::string_view cluster) {
  Boards boards;
  state::kLastBoardHours.scan(
      snapshot.store, state::kLastBoardHours.under(cluster), [&](state::Name board, Time hour) {
        if (const auto summary = state::kBoardHours.get(snapshot.store, cluster, hour, board)) {
          boards.emplace(board, *summary);
        }
      });
  return strand(boards, *snapshot.site, cluster,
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

}  // namespace fleetpulse::query
