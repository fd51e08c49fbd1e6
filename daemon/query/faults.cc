#include "daemon/query/faults.h"

#include <algorithm>
#include <ranges>
#include <string>

#include "state/schema.h"

namespace fleetpulse::query {
namespace {

using reliability::Outage;
using state::Name;

std::map<std::string, reliability::NodeHistory> load_histories(const state::View& view,
                                                               Name cluster) {
  std::map<std::string, reliability::NodeHistory> nodes;
  state::kFaults.scan(view, state::kFaults.under(cluster),
                      [&](Name node, Time, Name, Name, reliability::Fault&& fault) {
                        nodes[std::string{node}].faults.push_back(std::move(fault));
                      });
  state::kRepairs.scan(view, state::kRepairs.under(cluster),
                       [&](Name node, Time, Name, Name, reliability::Repair&& repair) {
                         nodes[std::string{node}].repairs.push_back(std::move(repair));
                       });
  return nodes;
}

/// When attempts that lasted to `since` took the node, in order.
std::vector<Time> starts_on(const state::View& view, Name cluster, Name node, Time since) {
  std::vector<Time> starts;
  state::kAttemptsByNode.scan(view, state::kAttemptsByNode.starting_at(since, cluster, node),
                              [&](Name, Time, Name, state::AttemptIndex,
                                  const state::NodeUse& use) { starts.push_back(use.joined); });
  std::ranges::sort(starts);
  return starts;
}

template <class Value>
auto within(const std::multimap<Time, Value>& items, TimeRange range) {
  return std::ranges::subrange(items.lower_bound(range.from), items.lower_bound(range.to)) |
         std::views::values;
}

}  // namespace

FaultLog::FaultLog(const pipeline::Snapshot& snapshot, std::string_view cluster, TimeRange range)
    : now_(snapshot.now) {
  for (const auto& [node, history] : load_histories(snapshot.store, cluster)) {
    for (const reliability::Fault& fault : history.faults) {
      if (range.contains(fault.id.time)) {
        faults_.emplace(fault.id.time, fault.id.category);
      }
    }
    std::vector<Outage> outages = reliability::outages_of(history.faults, history.repairs);
    std::erase_if(outages, [&](const Outage& outage) {
      return outage.from >= range.to || outage.repaired.value_or(range.to) < range.from;
    });
    if (outages.empty()) {
      continue;
    }
    for (const Outage& outage : outages) {
      if (outage.repaired && range.contains(*outage.repaired)) {
        repairs_.emplace(*outage.repaired, *outage.repaired - outage.from);
      }
    }
    const auto starts = starts_on(snapshot.store, cluster, node, outages.front().from);
    for (const TimeRange down : reliability::down_times(outages, starts)) {
      went_down_.push_back(down.from);
      came_back_.push_back(down.to);
    }
  }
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

}  // namespace fleetpulse::query
