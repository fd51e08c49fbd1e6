#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "models/reliability/fault.h"

namespace fleetpulse::reliability {

/// One cluster's fatal faults, arranged to answer "what broke on this node, and when?".
class FatalFaults {
 public:
  struct Found {
    Time time;  ///< When, in the range searched, the fault was first in effect.
    FaultId fault;

    auto operator<=>(const Found&) const = default;
  };

  /// `insert` and `erase` ignore a fault that is not fatal.
  void insert(const Fault& fault);
  void erase(const Fault& fault);

  /// The earliest fault that was being reported as fatal within [from, to], on `node` under any
  /// name that it may have.
  std::optional<Found> earliest(const std::string& node, Time from, Time to) const;

  bool empty() const { return nodes_.empty(); }

 private:
  struct Reported {
    Time last;
    FaultId fault;
    Time first;

    auto operator<=>(const Reported&) const = default;
  };

  struct Node {
    std::vector<Reported> faults;  // Sorted.
    Duration longest{0};  // The longest fault, which bounds how far past a range to search.
  };

  std::unordered_map<std::string, Node> nodes_;  // By short name.
};

}  // namespace fleetpulse::reliability
