#include "models/reliability/outages.h"

#include <algorithm>
#include <numeric>

namespace fleetpulse::reliability {
namespace {

/// The first of `repairs` that covers the fault, or by which every check that found it has passed.
std::optional<Time> time_of_repair(const Fault& fault, std::span<const Repair> repairs) {
  std::vector<Finding> open_findings = fault.findings;
  for (const Repair& repair : repairs) {
    const bool withdraws_one = std::erase_if(open_findings, [&](const Finding& each) {
                                 return repair.withdraws(each);
                               }) > 0;
    if (repair.covers(fault) || (withdraws_one && open_findings.empty())) {
      return repair.time;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<TimeRange> merged(std::vector<TimeRange> ranges) {
  std::ranges::sort(ranges, {}, &TimeRange::from);
  std::vector<TimeRange> disjoint;
  for (const TimeRange range : ranges) {
    if (!disjoint.empty() && range.from <= disjoint.back().to) {
      disjoint.back().to = std::max(disjoint.back().to, range.to);
    } else {
      disjoint.push_back(range);
    }
  }
  return disjoint;
}

std::vector<Outage> outages_of(std::span<const Fault> faults, std::span<const Repair> repairs) {
  std::vector<Outage> outages;
  for (const Fault& fault : faults) {
    if (!fault.needs_reset()) {
      continue;
    }
    Outage outage = fault.is_fatal() ? Outage{fault.first_fatal_report, fault.last_fatal_report}
                                     : Outage{fault.id.time, fault.last_report};
    const auto later = std::ranges::lower_bound(repairs, outage.last_report, {}, &Repair::time);
    outage.repaired = time_of_repair(fault, {later, repairs.end()});
    outages.push_back(outage);
  }
  std::ranges::sort(outages, {}, &Outage::from);
  return outages;
}

void Downtime::end_at(Time time) {
  for (std::vector<TimeRange>* const ranges : {&faulted, &broken, &out_of_service}) {
    std::erase_if(*ranges, [&](TimeRange range) { return range.from >= time; });
    if (!ranges->empty()) {
      ranges->back().to = std::min(ranges->back().to, time);
    }
  }
}

Downtime downtime_of(std::span<const Outage> outages, std::span<const Time> attempt_starts,
                     std::span<const NodeStatus> statuses) {
  std::vector<TimeRange> faulted;
  for (const Outage& outage : outages) {
    const auto start = std::ranges::upper_bound(attempt_starts, outage.last_report);
    faulted.push_back(
        {outage.from, std::min(outage.repaired.value_or(kDistantFuture),
                               start == attempt_starts.end() ? kDistantFuture : *start)});
  }
  const auto with_times_in = [&](NodeState state, std::vector<TimeRange> ranges) {
    for (auto status = statuses.begin(); status != statuses.end(); ++status) {
      if (status->state == state) {
        ranges.push_back(
            {status->from, status + 1 == statuses.end() ? kDistantFuture : status[1].from});
      }
    }
    return merged(std::move(ranges));
  };
  Downtime downtime{.faulted = merged(std::move(faulted))};
  downtime.broken = with_times_in(NodeState::kDown, downtime.faulted);
  downtime.out_of_service = with_times_in(NodeState::kDrained, downtime.broken);
  return downtime;
}

const TimeRange* range_at(std::span<const TimeRange> ranges, Time time) {
  const auto found = std::ranges::upper_bound(ranges, time, {}, &TimeRange::to);
  return found != ranges.end() && found->contains(time) ? &*found : nullptr;
}

std::int64_t FaultSummary::count() const {
  return std::reduce(by_category.values.begin(), by_category.values.end());
}

std::optional<double> FaultSummary::mttr_hours() const {
  if (repairs == 0) {
    return std::nullopt;
  }
  return to_seconds(time_to_repair) / to_seconds(kHour) / static_cast<double>(repairs);
}

FaultSummary& FaultSummary::operator+=(const FaultSummary& other) {
  for (const FaultCategory category : all_values<FaultCategory>()) {
    by_category[category] += other.by_category[category];
  }
  repairs += other.repairs;
  time_to_repair += other.time_to_repair;
  nodes_down += other.nodes_down;
  return *this;
}

}  // namespace fleetpulse::reliability
