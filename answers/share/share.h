#pragma once

#include <string>
#include <vector>

#include "answers/selection.h"
#include "answers/share/cluster_history.h"
#include "models/share/team_report.h"

namespace fleetpulse::answers {

struct Squatter {
  std::string cluster;
  std::string job;
  std::string team;
  std::string user;
  double gpus = 0;
  share::IdlePeriod idle_period;
  bool is_running = false;
  double wasted_gpu_hours = 0;  ///< Within the range.
};

struct ClusterShare {
  std::string cluster;
  bool has_budgets = false;
  share::Usage::Supply supply;
  /// Jobs ran and none was seen to wait, so a team seems to have asked for just what it received.
  bool is_demand_understated = false;
  std::size_t teams_left_out = 0;  ///< See BudgetTree::teams_left_out.
};

struct ShareReport {
  share::TeamReport by_team;
  std::vector<ClusterShare> clusters;
  std::vector<Squatter> squatters;  ///< Most wasteful first, up to the limit.
  std::size_t squatter_count = 0;   ///< Before the limit is applied.
};

/// Reads one cluster's usage once, and reports on any part of `range`. The snapshot must outlive
/// it.
class ShareReader {
 public:
  ShareReader(const state::Snapshot& snapshot, std::string cluster, TimeRange range);

  /// Adds what was owed and received, and the budgets as they stood at the end.
  void add_hours(TimeRange range, ShareReport& report) const;

  /// Adds waits, priorities and squatters, which takes the outline of every attempt in the range.
  void add_attempts(TimeRange range, ShareReport& report) const;

  const share::BudgetTree& tree() const { return tree_; }

 private:
  const state::Snapshot& snapshot_;
  std::string cluster_;
  std::vector<share::WaitingJob> waiting_;
  share::Usage usage_;
  share::BudgetTree tree_;
};

/// Teams of the same name in different clusters are added up.
ShareReport share_report(const state::Snapshot& snapshot, const Selection& selection);

}  // namespace fleetpulse::answers
