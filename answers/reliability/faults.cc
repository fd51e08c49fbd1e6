#include "answers/reliability/faults.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <iterator>
#include <ranges>

#include "state/tables/node_indexes.h"

namespace fleetpulse::answers {
namespace {

using state::Name;

template <class Value>
auto within(const std::vector<std::pair<Time, Value>>& sorted, TimeRange range) {
  const auto first_from = [&](Time time) {
    return std::ranges::lower_bound(sorted, time, {}, &std::pair<Time, Value>::first);
  };
  return std::ranges::subrange(first_from(range.from), first_from(range.to)) | std::views::values;
}

}  // namespace

FaultLog::FaultLog(const state::Snapshot& snapshot, std::string_view cluster, TimeRange range)
    : now_(snapshot.now) {
  state::kFaultsByLastReport.scan(
      snapshot.store, state::kFaultsByLastReport.starting_at(range.from, cluster),
      [&](Time, Name, Time time, Name, Name, std::uint64_t category) {
        if (range.contains(time)) {
          faults_.emplace_back(time, static_cast<FaultCategory>(category));
        }
      });
  // Spells come latest end first, so what one adds to its node's downtime is the part before the
  // earliest start so far.
  absl::flat_hash_map<std::string, Time> earliest_starts;
  const auto add = [&](Name node, TimeRange spell) {
    if (spell.from >= range.to) {
      return true;
    }
    if (range.contains(spell.to)) {
      repairs_.emplace_back(spell.to, spell.to - spell.from);
    }
    Time& earliest = earliest_starts.try_emplace(std::string{node}, kDistantFuture).first->second;
    if (spell.from < earliest) {
      went_down_.push_back(spell.from);
      came_back_.push_back(std::min(spell.to, std::exchange(earliest, spell.from)));
    }
    return true;
  };
  state::visit_spells(snapshot.store, cluster, state::Spell::kFaulted, std::min(range.from, now_),
                      add);
  std::ranges::sort(faults_);
  std::ranges::reverse(repairs_);
  std::ranges::sort(went_down_);
  std::ranges::sort(came_back_);
}

reliability::FaultSummary FaultLog::over(TimeRange part) const {
  reliability::FaultSummary summary;
  if (part.empty()) {
    return summary;
  }
  for (const FaultCategory category : within(faults_, part)) {
    ++summary.by_category[category];
  }
  for (const Duration time_to_repair : within(repairs_, part)) {
    ++summary.repairs;
    summary.time_to_repair += time_to_repair;
  }
  const Time end = std::min(part.to - Duration{1}, now_);
  const auto count_by_end = [&](const std::vector<Time>& times) {
    return std::ranges::upper_bound(times, end) - times.begin();
  };
  summary.nodes_down = count_by_end(went_down_) - count_by_end(came_back_);
  return summary;
}

std::vector<Time> FaultLog::times() const {
  std::vector<Time> times;
  std::ranges::copy(faults_ | std::views::keys, std::back_inserter(times));
  std::ranges::copy(repairs_ | std::views::keys, std::back_inserter(times));
  return times;
}

}  // namespace fleetpulse::answers
