#include "answers/reliability/faults.h"

#include <algorithm>
#include <ranges>
#include <string>

#include "models/reliability/cluster_nodes.h"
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

/// The first start of an attempt on the node after each outage's last report, in time order.
std::vector<Time> next_starts(const state::View& view, Name cluster, Name node,
                              std::span<const Outage> outages) {
  std::vector<Time> starts;
  for (const std::string& name : outages.empty() ? std::vector<std::string>{}
                                                 : state::names_in_attempts(view, cluster, node)) {
    for (const Outage& outage : outages) {
      state::kStartsByNode.scan(
          view,
          state::kStartsByNode.starting_at(outage.last_report + Duration{1}, cluster, Name{name}),
          [&](Name, Time joined, Name, state::AttemptIndex, Time) {
            starts.push_back(joined);
            return false;
          });
    }
  }
  std::ranges::sort(starts);
  return starts;
}

}  // namespace

std::map<std::string, reliability::NodeHistory> load_histories(const state::View& view,
                                                               Name cluster) {
  std::map<std::string, reliability::NodeHistory> nodes;
  // Faults are stored in order of node, so `end()` is the right insertion hint.
  state::kFaults.scan(view, state::kFaults.under(cluster),
                      [&](Name node, Time, Name, Name, reliability::Fault&& fault) {
                        nodes.try_emplace(nodes.end(), std::string{node})
                            ->second.faults.push_back(std::move(fault));
                      });
  state::kRepairs.scan(view, state::kRepairs.under(cluster),
                       [&](Name node, Time, Name, Name, reliability::Repair&& repair) {
                         nodes[std::string{node}].repairs.push_back(std::move(repair));
                       });
  reliability::share_repairs_among_names(nodes);
  return nodes;
}

reliability::Downtime load_downtime(const state::View& view, Name cluster, Name node,
                                    std::span<const Outage> outages,
                                    std::span<const reliability::NodeStatus> statuses) {
  return reliability::downtime_of(outages, next_starts(view, cluster, node, outages), statuses);
}

FaultLog::FaultLog(const state::Snapshot& snapshot, std::string_view cluster, TimeRange range)
    : now_(snapshot.now) {
  const Time first_needed = std::min(range.from, now_);
  for (const auto& [node, history] : load_histories(snapshot.store, cluster)) {
    for (const reliability::Fault& fault : history.faults) {
      if (range.contains(fault.id.time)) {
        faults_.emplace_back(fault.id.time, fault.id.category);
      }
    }
    std::vector<Outage> outages = reliability::outages_of(history.faults, history.repairs);
    // Each outage takes a search of the store, so drop those that cannot affect a figure.
    std::erase_if(outages, [&](const Outage& outage) {
      return outage.from >= range.to || outage.repaired.value_or(kDistantFuture) < first_needed;
    });
    const std::vector<Time> starts = next_starts(snapshot.store, cluster, node, outages);
    for (const Outage& outage : outages) {
      // A fault is repaired when it stops keeping its node down, which a job's start also shows.
      const Time end = reliability::downtime_of({&outage, 1}, starts, {}).faulted.front().to;
      if (range.contains(end)) {
        repairs_.emplace_back(end, end - outage.from);
      }
    }
    const reliability::Downtime downtime = reliability::downtime_of(outages, starts, {});
    for (const TimeRange down : downtime.faulted) {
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
