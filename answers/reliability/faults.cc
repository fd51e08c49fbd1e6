#include "answers/reliability/faults.h"

#include <algorithm>
#include <ranges>
#include <string>

#include "events/node_name.h"
#include "state/tables/names.h"
#include "state/tables/schema.h"

namespace fleetpulse::answers {
namespace {

using reliability::Outage;
using state::Name;

template <class Value>
auto within(const std::vector<std::pair<Time, Value>>& sorted, TimeRange range) {
  const auto first_from = [&](Time time) {
    return std::ranges::lower_bound(sorted, time, {}, &std::pair<Time, Value>::first);
  };
  return std::ranges::subrange(first_from(range.from), first_from(range.to)) | std::views::values;
}

/// Gives each node the repairs that were reported under another of its names.
void share_repairs(std::map<std::string, reliability::NodeHistory>& nodes) {
  std::map<std::string_view, std::vector<std::string>> names_by_short_name;
  for (const auto& [name, history] : nodes) {
    if (const std::string_view short_name = short_node_name(name); short_name != name) {
      names_by_short_name[short_name].push_back(name);
    }
  }
  for (auto& [short_name, names] : names_by_short_name) {
    std::map<std::string, std::vector<reliability::Repair>> own;
    names.emplace_back(short_name);
    for (const std::string& name : names) {
      own[name] = nodes[name].repairs;
    }
    for (const std::string& name : names) {
      std::vector<reliability::Repair>& repairs = nodes[name].repairs;
      for (const auto& [other, theirs] : own) {
        if (other != name && may_be_same_node(name, other)) {
          repairs.insert(repairs.end(), theirs.begin(), theirs.end());
        }
      }
      std::ranges::sort(repairs);
    }
    if (nodes[names.back()].faults.empty()) {
      nodes.erase(names.back());
    }
  }
}

}  // namespace

std::map<std::string, reliability::NodeHistory> load_histories(const state::View& view,
                                                               Name cluster) {
  std::map<std::string, reliability::NodeHistory> nodes;
  // The rows come in order of node.
  state::kFaults.scan(view, state::kFaults.under(cluster),
                      [&](Name node, Time, Name, Name, reliability::Fault&& fault) {
                        nodes.try_emplace(nodes.end(), std::string{node})
                            ->second.faults.push_back(std::move(fault));
                      });
  state::kRepairs.scan(view, state::kRepairs.under(cluster),
                       [&](Name node, Time, Name, Name, reliability::Repair&& repair) {
                         nodes[std::string{node}].repairs.push_back(std::move(repair));
                       });
  share_repairs(nodes);
  return nodes;
}

std::vector<TimeRange> down_times(const state::View& view, Name cluster, Name node,
                                  std::span<const Outage> outages) {
  std::vector<Time> next_starts;
  for (const std::string& name : outages.empty() ? std::vector<std::string>{}
                                                 : state::names_in_attempts(view, cluster, node)) {
    for (const Outage& outage : outages) {
      state::kStartsByNode.scan(
          view,
          state::kStartsByNode.starting_at(outage.last_report + Duration{1}, cluster, Name{name}),
          [&](Name, Time joined, Name, state::AttemptIndex, Time) {
            next_starts.push_back(joined);
            return false;
          });
    }
  }
  std::ranges::sort(next_starts);
  return reliability::down_times(outages, next_starts);
}

FaultLog::FaultLog(const state::Snapshot& snapshot, std::string_view cluster, TimeRange range,
                   Time earliest_end)
    : now_(snapshot.now) {
  const Time first_count = std::min(earliest_end - Duration{1}, now_);
  for (const auto& [node, history] : load_histories(snapshot.store, cluster)) {
    for (const reliability::Fault& fault : history.faults) {
      if (range.contains(fault.id.time)) {
        faults_.emplace_back(fault.id.time, fault.id.category);
      }
    }
    std::vector<Outage> outages = reliability::outages_of(history.faults, history.repairs);
    for (const Outage& outage : outages) {
      if (outage.repaired && range.contains(*outage.repaired)) {
        repairs_.emplace_back(*outage.repaired, *outage.repaired - outage.from);
      }
    }
    // Each that is left takes a search of the store.
    std::erase_if(outages, [&](const Outage& outage) {
      return outage.from >= range.to || outage.repaired.value_or(kDistantFuture) <= first_count;
    });
    for (const TimeRange down : down_times(snapshot.store, cluster, node, outages)) {
      went_down_.push_back(down.from);
      came_back_.push_back(down.to);
    }
  }
  std::ranges::sort(faults_);
  std::ranges::sort(repairs_);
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
