#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/reliability/node_reader.h"
#include "models/reliability/outages.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

/// By node, for those that have had a fault or a repair.
std::map<std::string, reliability::NodeHistory> load_histories(const state::View& view,
                                                               std::string_view cluster);

/// When `outages`, which are in time order, kept the node down.
std::vector<TimeRange> down_times(const state::View& view, std::string_view cluster,
                                  std::string_view node,
                                  std::span<const reliability::Outage> outages);

/// One cluster's faults, repairs and down time within a range, ready to be summed over any part.
class FaultLog {
 public:
  /// No part that is asked for will end before `earliest_end`.
  FaultLog(const state::Snapshot& snapshot, std::string_view cluster, TimeRange range,
           Time earliest_end);

  /// `part` is within the range. Nodes are counted as down at its end, or now if that is sooner.
  reliability::FaultSummary over(TimeRange part) const;

  /// When each fault began and each repair was made.
  std::vector<Time> times() const;

 private:
  Time now_;
  // All are sorted.
  std::vector<std::pair<Time, FaultCategory>> faults_;
  std::vector<std::pair<Time, Duration>> repairs_;
  std::vector<Time> went_down_;  // A node is not counted again while it is down.
  std::vector<Time> came_back_;
};

}  // namespace fleetpulse::answers
