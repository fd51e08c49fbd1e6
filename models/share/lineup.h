#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "models/share/pool.h"

namespace fleetpulse::share {

struct Turn {
  const Waiting* job = nullptr;
  Reason reason{};
};

/// Deals out a pool's waiting jobs in a policy's order, doing no more work than is asked for. Jobs
/// larger than the pool are left out. The pool and the terms must outlive it.
///
/// Under fair share, overdue jobs and the fast lane come first. The rest are found by walking down
/// the tree, at each level to the team whose decayed usage, with its next job, would be least for
/// its weight.
class Lineup {
 public:
  Lineup(Policy policy, const Pool& pool, const Terms& terms);

  std::optional<Turn> next();

  /// Counts a job against its team as if it had started, so that teams take turns.
  void charge(const Waiting& job);

  /// Drops the jobs that are not `wanted`.
  void keep(const std::function<bool(const Waiting&)>& wanted);

 private:
  /// A team's jobs, the next one last.
  using Line = std::vector<const Waiting*>;

  void line_up_by_team();
  void add_overdue();
  void charge(TeamId leaf, double gpu_hours);
  double cost_of(const Waiting& job) const;
  /// The leaf below `team` whose job is next, if any waits.
  std::optional<TeamId> next_leaf(TeamId team) const;
  bool goes_after(const Turn& one, const Turn& other) const;

  Policy policy_;
  const Pool& pool_;
  const Terms& terms_;
  std::vector<Turn> front_;        // A heap of the jobs that the tree does not order.
  std::vector<Line> lines_;        // By team.
  std::vector<double> committed_;  // GPU-hours, by team, that cannot be taken back.
};

}  // namespace fleetpulse::share
