#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "models/reliability/fault.h"

namespace fleetpulse::reliability {

/// The time that one fatal fault kept its node waiting for repair.
struct Outage {
  Time from;
  std::optional<Time> repaired;
};

/// Pairs each fatal fault of one node with the first repair that covers it. `repairs` are in time
/// order.
std::vector<Outage> outages_of(std::span<const Fault> faults, std::span<const Repair> repairs);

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
