#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "models/reliability/fault.h"

namespace fleetpulse::reliability {

/// The time that one fault kept its node waiting for repair.
struct Outage {
  Time from;
  Time last_report;
  std::optional<Time> repaired;
};

/// Pairs each of one node's faults that needs a reset with the repair that ends it. Both `repairs`
/// and the result are in time order.
std::vector<Outage> outages_of(std::span<const Fault> faults, std::span<const Repair> repairs);

/// When a node was down: from each outage until its repair, or until an attempt started there.
/// Both arguments are in time order, and so are the ranges, which do not overlap.
std::vector<TimeRange> down_times(std::span<const Outage> outages, std::span<const Time> starts);

/// Faults and repairs over a range of time.
struct FaultSummary {
  EnumMap<FaultCategory, std::int64_t> by_category;  ///< Faults first reported in the range.
  std::int64_t repairs = 0;                          ///< Fatal faults repaired in the range.
  Duration time_to_repair{0};                        ///< Summed over `repairs`.
  std::int64_t nodes_down = 0;                       ///< At the end of the range.

  std::int64_t count() const;
  std::optional<double> mttr_hours() const;
  FaultSummary& operator+=(const FaultSummary& other);
};

}  // namespace fleetpulse::reliability
