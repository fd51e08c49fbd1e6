#pragma once

#include <map>
#include <string>
#include <vector>

#include "events/node_event.h"

namespace fleetpulse::reliability {

/// Finds the polls of one node's state and Xid gauges that only say again what the last one said.
/// The node's faults, repairs and statuses are the same without them. Each day's first poll is
/// kept, so that it can still end a state or fault that is reported late.
class RepeatedPolls {
 public:
  /// Erases the repeats from `events`, which are in order and follow those of the call before.
  void erase_from(std::vector<NodeEvent>& events);

 private:
  /// One series' samples at one instant, with their times rounded down to the day.
  using Poll = std::vector<NodeEvent>;

  std::vector<NodeEvent> without_repeats(std::vector<NodeEvent> instant);

  Poll last_state_;
  std::map<std::string, Poll> last_gauges_;  // By GPU.
};

}  // namespace fleetpulse::reliability
