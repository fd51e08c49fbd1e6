#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/time.h"

namespace fleetpulse {

/// A rate that changes by date and may differ by cluster, such as a price. Once a cluster has a
/// rate of its own, the rates for every cluster no longer apply to it.
class DatedRate {
 public:
  /// An empty `cluster` means every cluster. False if that cluster already has a rate `from` then.
  bool add(const std::string& cluster, Time from, double rate);

  /// Absent before the first date.
  std::optional<double> at(std::string_view cluster, Time time) const;

  /// Adds each date in `range`, other than its start, on which the rate of `cluster` may change.
  void add_changes(std::string_view cluster, TimeRange range, std::set<Time>& changes) const;

  bool empty() const { return by_cluster_.empty(); }
  bool operator==(const DatedRate&) const = default;

 private:
  std::map<std::string, std::map<Time, double>, std::less<>> by_cluster_;
};

}  // namespace fleetpulse
