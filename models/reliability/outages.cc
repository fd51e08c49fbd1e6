#include "models/reliability/outages.h"

#include <algorithm>
#include <numeric>

namespace fleetpulse::reliability {

namespace {

/// The first of `repairs` that covers the fault, or by which every check that found it has passed.
std::optional<Time> time_of_repair(const Fault& fault, std::span<const Repair> repairs) {
  std::vector<Finding> standing = fault.findings;
  for (const Repair& repair : repairs) {
    const bool withdraws_one =
        std::erase_if(standing, [&](const Finding& each) { return repair.withdraws(each); }) > 0;
    if (repair.covers(fault) || (withdraws_one && standing.empty())) {
      return repair.time;
    }
  }
  return std::nullopt;
}

}  // namespace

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

std::vector<TimeRange> down_times(std::span<const Outage> outages, std::span<const Time> starts) {
  std::vector<TimeRange> down;
  for (const Outage& outage : outages) {
    const auto start = std::ranges::upper_bound(starts, outage.last_report);
    const Time back = std::min(outage.repaired.value_or(kDistantFuture),
                               start == starts.end() ? kDistantFuture : *start);
    if (!down.empty() && outage.from <= down.back().to) {
      down.back().to = std::max(down.back().to, back);
    } else {
      down.push_back({outage.from, back});
    }
  }
  return down;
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
