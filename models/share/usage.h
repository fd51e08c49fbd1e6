#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "events/descriptors.h"
#include "models/share/cluster_size.h"
#include "models/share/ledger.h"
#include "models/site.h"

namespace fleetpulse::share {

/// What an hour on `hardware` counts for: its price at `time` over the reference type's. It is 1
/// where there is no reference type, or no price.
double price_of(std::string_view hardware, const Site& site, std::string_view cluster, Time time);

/// A job in the queue, as its events describe it.
struct WaitingJob {
  std::string job;
  Descriptors descriptors;  ///< With `gpus`, and canonical hardware.
  Time since;
  std::string blocked_by;  ///< The scheduler's reason, if free GPUs would not let the job start.
};

/// GPU-hours received, and waited for.
struct Use {
  double received = 0;
  double waited = 0;
};

struct HourOfUse {
  Use plain;
  Use priced;
  double down_gpu_hours = 0;
  /// By the number that Usage gives a team, and weighted by price. A team may come more than once.
  std::vector<std::pair<std::size_t, Use>> teams;
};

/// What a cluster had and what its teams held and waited for, by the hour.
class Usage {
 public:
  /// Nothing outside `known` is kept. Without a `size`, the cluster is taken to have had just the
  /// GPUs that were allocated. Hours are split at `cuts`, which are in order. Budgets' periods are
  /// those of `time_zone`.
  Usage(TimeRange known, std::optional<ClusterSize> size, std::vector<Time> cuts = {},
        std::string time_zone = "UTC")
      : known_(known),
        size_(std::move(size)),
        cuts_(std::move(cuts)),
        time_zone_(std::move(time_zone)) {}

  struct Entry {
    Time time;
    double price = 1;
    Use gpu_hours;
  };
  /// Quickest if the entries are of one hour after another.
  void add(std::string_view team, std::span<const Entry> entries);
  void add(Time time, const std::string& team, double price, double received_gpu_hours,
           double waited_gpu_hours);
  /// Counts each job as waiting until the end of `known`.
  void add_waits(std::span<const WaitingJob> jobs, const Site& site, std::string_view cluster);
  void add_outage(TimeRange outage, double gpus);

  TimeRange known() const { return known_; }
  const TeamDemands& teams() const { return teams_; }

  /// Each `range` below begins and ends on the hour, at a cut, or outside what is known.
  Ledger ledger(const BudgetTree& tree, Duration half_life, TimeRange range) const;

  /// A cluster's totals over a range, not weighted by price.
  struct Supply {
    std::optional<double> capacity_gpu_hours;  ///< In service.
    double allocated_gpu_hours = 0;
    double waited_gpu_hours = 0;

    std::optional<double> utilization() const {
      return ratio(allocated_gpu_hours, capacity_gpu_hours.value_or(0));
    }
  };
  Supply supply(TimeRange range) const;

 private:
  using Hours = std::map<Time, HourOfUse>;

  /// The hour that holds `time`, or its part between cuts.
  TimeRange span_around(Time time) const;
  /// Calls `visit(start, hours)` for each span of `span_around`, with the length of its part in
  /// `range`.
  template <class Visit>
  void for_each_hour(TimeRange range, Visit visit) const;
  std::ranges::subrange<Hours::const_iterator> hours_in(TimeRange range) const {
    return {hours_.lower_bound(range.from), hours_.lower_bound(std::max(range.from, range.to))};
  }
  TimeRange known_part(TimeRange range) const;
  double installed_gpu_hours(Time hour) const;
  double capacity_of(Time hour, const HourOfUse& use) const;

  TimeRange known_;
  std::optional<ClusterSize> size_;
  std::vector<Time> cuts_;
  std::string time_zone_;
  TeamDemands teams_;
  std::map<std::string, std::size_t, std::less<>> team_numbers_;
  Hours hours_;
};

}  // namespace fleetpulse::share
