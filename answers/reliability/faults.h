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

/// The faults and repairs of each node that has had any.
std::map<std::string, reliability::NodeHistory> load_histories(const state::View& view,
                                                               std::string_view cluster);

/// `reliability::downtime_of`, with the starts of attempts on the node read from the store.
reliability::Downtime load_downtime(const state::View& view, std::string_view cluster,
                                    std::string_view node,
                                    std::span<const reliability::Outage> outages,
                                    std::span<const reliability::NodeStatus> statuses = {});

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
  // Each list is sorted.
  std::vector<std::pair<Time, FaultCategory>> faults_;
  std::vector<std::pair<Time, Duration>> repairs_;
  std::vector<Time> went_down_;  // A node is not counted again while it is down.
  std::vector<Time> came_back_;
};

}  // namespace fleetpulse::answers
