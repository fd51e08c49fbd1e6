#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "models/reliability/outages.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// One cluster's faults, repairs and down time within a range, ready to be summed over any part.
class FaultLog {
 public:
  FaultLog(const state::Snapshot& snapshot, std::string_view cluster, TimeRange range);

  /// `part` is within the range. Faulted nodes are counted at its end, or now if that is sooner.
  reliability::FaultSummary over(TimeRange part) const;

  /// When each fault began and each repair was made.
  std::vector<Time> times() const;

 private:
  Time now_;
  // Each list is in time order.
  std::vector<std::pair<Time, FaultCategory>> faults_;
  std::vector<std::pair<Time, Duration>> repairs_;
  std::vector<Time> went_down_;  // A node is not counted again while it is down.
  std::vector<Time> came_back_;
};

}  // namespace fleetpulse::answers
