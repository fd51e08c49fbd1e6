#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "models/share/pending_jobs.h"
#include "models/share/running_jobs.h"

namespace fleetpulse::share {

/// A pool as a scheduler keeps it from one decision to the next. No pending job is larger than the
/// pool.
struct PoolState {
  std::optional<double> gpus;  ///< In service. This and `price` are as in Pool.
  double price = 1;
  PendingJobs waiting;
  RunningJobs running;
};

struct Candidate {
  const QueueEntry* job = nullptr;
  Reason reason{};
};

/// Yields a pool's pending jobs one at a time, in the policy's order. The pool and the context must
/// outlive this object, and the pending jobs must not change meanwhile.
///
/// Under fair share, overdue jobs and the fast lane come first. The rest are found by walking down
/// the tree, at each level to the team whose decayed usage, with its next job, would be least for
/// its weight.
class StartOrder {
 public:
  StartOrder(const PoolState& pool, const SchedulingContext& context);

  std::optional<Candidate> next();

  /// Counts a job against its team as if it had started, so that teams take turns.
  void charge(const PendingJob& job);

  /// From now on, yields only the jobs that can be backfilled in `window`. Each window must lie
  /// within the one before. With `may_preempt`, the jobs of teams that are over budget count as
  /// preemptible.
  void narrow_to(const BackfillWindow& window, bool may_preempt);

 private:
  void add_fast_lane();
  void add_overdue();
  void advance(TeamId queue);
  bool is_preemptible(TeamId team) const {
    return may_preempt_ && context_.statuses[team].is_over_budget;
  }
  double cost_of(const PendingJob& job) const;
  /// The leaf below `team` whose job is next, if any waits.
  std::optional<TeamId> next_leaf(TeamId team) const;

  const PoolState& pool_;
  const SchedulingContext& context_;
  bool is_by_team_;
  std::vector<Candidate> front_;  // Overdue and fast-lane jobs, the next one last.
  std::unordered_set<JobId> in_fast_lane_;
  std::vector<const QueueEntry*> heads_;  // Each queue's next job, or null.
  std::vector<double> committed_;         // By team: GPU-hours that preemption cannot take back.
  std::optional<BackfillWindow> window_;
  bool may_preempt_ = false;
};

}  // namespace fleetpulse::share
