#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "models/share/line.h"

namespace fleetpulse::share {

/// A pool's queue, kept in a policy's order as jobs come and go. Under fair share each team has a
/// line. Under the other policies all jobs are in the root's.
class WaitingJobs {
 public:
  WaitingJobs(Policy policy, std::size_t teams);

  /// Jobs are added oldest first.
  void add(const Waiting& job);
  Waiting remove(JobId id);
  /// Removes every job, and returns them oldest first.
  std::vector<Waiting> remove_all();
  void note(const Start& start);

  Policy policy() const { return policy_; }
  bool empty() const { return jobs_.empty(); }
  double gpus() const { return gpus_; }
  /// These two are 0 if none waits.
  double least_gpus() const { return empty() ? 0 : *sizes_.begin(); }
  double most_gpus() const { return empty() ? 0 : *sizes_.rbegin(); }

  const std::vector<Line>& lines() const { return lines_; }
  /// Under fair share. These jobs are in their teams' lines too.
  const Line& small_debug_jobs() const { return small_debug_jobs_; }

  /// Whether a job of the same team that had waited at least as long has started after `time`.
  bool has_line_moved(const Waiting& job, Time time) const;

 private:
  void for_lines_of(const Queued& job, void (Line::*change)(const Queued&));

  Policy policy_;
  std::size_t arrivals_ = 0;
  double gpus_ = 0;
  std::unordered_map<JobId, Queued> jobs_;
  std::multiset<double> sizes_;
  std::vector<Line> lines_;
  Line small_debug_jobs_;
  // By team: when jobs started, and since when they had waited. A start is forgotten once an older
  // job starts after it, so both rise.
  std::vector<std::map<Time, Time>> starts_;
};

}  // namespace fleetpulse::share
