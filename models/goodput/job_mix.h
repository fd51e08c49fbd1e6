#pragma once

// What a scheduler's records alone can tell: how attempts ended, how large they were, and how long
// they waited.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "models/goodput/account.h"

namespace fleetpulse::goodput {

/// How the attempt ended, or `running`; or `never_started` for a wait that led to no attempt.
std::string state_of(const Account& account);

struct MixRow {
  std::int64_t attempts = 0;  ///< That started in the range.
  GpuTime allocated = 0;
  std::vector<double> waits_s;  ///< That ended in the range.
};

struct JobMix {
  TimeRange range;
  std::map<std::string, MixRow, std::less<>> by_state;
  std::map<double, MixRow> by_size;  ///< By size band, with only the waits that led to a start.

  /// Only the attempt's time up to `until` counts.
  void add(const Attempt& attempt, double size_band, Time until);
  void add(const Wait& wait);
};

}  // namespace fleetpulse::goodput
