#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "models/share/pool.h"

namespace fleetpulse::share {

/// A pool's running jobs, with the sums and orders that advice needs kept up as jobs come and go.
class RunningJobs {
 public:
  /// The GPUs that each job frees, by the time when it does.
  using Releases = std::map<std::pair<Time, JobId>, double>;

  struct Team {
    Releases at_end;
    /// As `at_end`, or at the end of the minimum runtime if that comes first.
    Releases at_end_or_preemption;
    std::map<JobId, const RunningJob*> unprotected;
    double unprotected_gpus = 0;  ///< What stopping the unprotected jobs would free.
    // Of the jobs that are protected and not due to have ended: their GPUs, and the sum of each
    // one's GPUs times the milliseconds from `origin_` to its time in `at_end_or_preemption`.
    double committed_gpus = 0;
    double committed_gpu_ms = 0;
  };

  /// With a `checkpoint_interval`, jobs save their work at their minimum runtime and at that
  /// interval afterwards, whatever their `unsaved_since`.
  RunningJobs(std::size_t teams, Time now, std::optional<Duration> checkpoint_interval = {});

  void add(const RunningJob& job);
  RunningJob remove(JobId id);

  /// Moves the clock on, and returns the jobs that have just outlived their expected end.
  std::vector<JobId> advance_to(Time now);

  Time now() const { return now_; }
  const RunningJob& operator[](JobId id) const { return jobs_.at(id); }
  const std::vector<Team>& teams() const { return teams_; }
  /// The jobs' GPUs that are in service.
  double gpus() const { return gpus_; }
  double small_debug_gpus() const { return small_debug_gpus_; }
  /// When a job next passes its minimum runtime, or kDistantFuture.
  Time next_unprotected() const;
  /// What the team's jobs will take before they end or can be preempted.
  double committed_gpu_hours(TeamId team) const;
  /// When a job that is past its minimum runtime last saved its work.
  Time last_saved(const RunningJob& job) const;

 private:
  using Deadlines = std::set<std::pair<Time, JobId>>;

  void count(const RunningJob& job, double sign);

  Time origin_;
  Time now_;
  std::optional<Duration> checkpoint_interval_;
  std::unordered_map<JobId, RunningJob> jobs_;
  std::vector<Team> teams_;
  Deadlines protection_ends_;  // This and the next hold only times after `now_`.
  Deadlines expected_ends_;
  double gpus_ = 0;
  double small_debug_gpus_ = 0;
};

}  // namespace fleetpulse::share
