#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "models/share/cluster_size.h"
#include "models/share/ledger.h"
#include "models/site.h"

namespace fleetpulse::share {

/// What an hour on `hardware` counts for: its price over the reference type's. It is 1 where there
/// is no reference type, or no price.
double price_of(std::string_view hardware, const Site& site);

/// What a cluster had and what its teams held and waited for, by the hour.
class Usage {
 public:
  /// Nothing outside `known` is kept. Where its `size` is not known, a cluster is taken to
  /// have had just what was allocated.
  Usage(TimeRange known, std::optional<ClusterSize> size) : known_(known), size_(std::move(size)) {}

  void add(Time hour, const std::string& team, double price, double received_gpu_hours,
           double waited_gpu_hours);
  void add_wait(TimeRange wait, const std::string& team, double price, double gpus);
  void add_outage(TimeRange outage, double gpus);

  TimeRange known() const { return known_; }
  const TeamDemands& teams() const { return teams_; }

  /// Each `range` below is of whole hours.
  Ledger ledger(const BudgetTree& tree, Duration half_life, TimeRange range) const;

  /// Not weighted by price.
  struct Supply {
    std::optional<double> capacity_gpu_hours;  ///< In service.
    double allocated_gpu_hours = 0;
    double waited_gpu_hours = 0;

    std::optional<double> utilization() const {
      return capacity_gpu_hours > 0. ? std::optional{allocated_gpu_hours / *capacity_gpu_hours}
                                     : std::nullopt;
    }
  };
  Supply supply(TimeRange range) const;

 private:
  struct Use {
    double received = 0;
    double waited = 0;
  };
  struct HourOfUse {
    Use plain;
    Use priced;
    double down_gpu_hours = 0;
    std::map<std::string, Use> teams;  ///< Priced.
  };

  TimeRange known_part(TimeRange range) const;
  double installed_gpu_hours(Time hour) const;
  double capacity_of(Time hour, const HourOfUse& use) const;

  TimeRange known_;
  std::optional<ClusterSize> size_;
  TeamDemands teams_;
  std::map<Time, HourOfUse> hours_;
};

}  // namespace fleetpulse::share
