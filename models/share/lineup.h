#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "models/share/running_jobs.h"
#include "models/share/waiting_jobs.h"

namespace fleetpulse::share {

/// A pool as a scheduler keeps it from one decision to the next. Every waiting job fits in it.
struct PoolState {
  std::optional<double> gpus;  ///< As in Pool, and so is `price`.
  double price = 1;
  WaitingJobs waiting;
  RunningJobs running;
};

struct Turn {
  const Queued* job = nullptr;
  Reason reason{};
};

/// Deals out a pool's waiting jobs in its policy's order, doing no more work than is asked for. The
/// pool and the terms must outlive it, and the waiting jobs must not change meanwhile.
///
/// Under fair share, overdue jobs and the fast lane come first. The rest are found by walking down
/// the tree, at each level to the team whose decayed usage, with its next job, would be least for
/// its weight.
class Lineup {
 public:
  Lineup(const PoolState& pool, const Terms& terms);

  std::optional<Turn> next();

  /// Counts a job against its team as if it had started, so that teams take turns.
  void charge(const Waiting& job);

  /// From now on, deals only the jobs that `gap` admits. Each gap lies within the one before. With
  /// `may_preempt`, the jobs of teams that are over budget yield.
  void narrow_to(const Gap& gap, bool may_preempt);

 private:
  void add_fast_lane();
  void add_overdue();
  void advance(TeamId line);
  bool yields(TeamId team) const { return may_preempt_ && terms_.standings[team].is_over_budget; }
  double cost_of(const Waiting& job) const;
  /// The leaf below `team` whose job is next, if any waits.
  std::optional<TeamId> next_leaf(TeamId team) const;

  const PoolState& pool_;
  const Terms& terms_;
  bool is_by_team_;
  std::vector<Turn> front_;  // The jobs that the tree does not order, the next one last.
  std::unordered_set<JobId> in_fast_lane_;
  std::vector<const Queued*> heads_;  // By line: its next job, or null.
  std::vector<double> committed_;     // GPU-hours, by team, that cannot be taken back.
  std::optional<Gap> gap_;
  bool may_preempt_ = false;
};

}  // namespace fleetpulse::share
