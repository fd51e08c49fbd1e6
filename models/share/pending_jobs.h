#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "models/share/job_queue.h"

namespace fleetpulse::share {

/// A pool's pending jobs, kept in a policy's order as they come and go. Under fair share each team
/// has a queue. Under the other policies all jobs are in the root's queue.
class PendingJobs {
 public:
  PendingJobs(Policy policy, std::size_t teams);

  /// Jobs are added oldest first.
  void add(const PendingJob& job);
  PendingJob remove(JobId id);
  /// Removes every job, and returns them oldest first.
  std::vector<PendingJob> remove_all();
  void record_departure(const Departure& departure);

  Policy policy() const { return policy_; }
  bool empty() const { return jobs_.empty(); }
  double gpus() const { return gpus_; }
  /// The sizes of the smallest and largest job. Both are 0 if no job waits.
  double least_gpus() const { return empty() ? 0 : *sizes_.begin(); }
  double most_gpus() const { return empty() ? 0 : *sizes_.rbegin(); }

  const std::vector<JobQueue>& queues() const { return queues_; }
  /// Empty except under fair share. These jobs are in their teams' queues too.
  const JobQueue& small_debug_jobs() const { return small_debug_jobs_; }

  /// Whether a job of the same team that had waited at least as long has started after `time`.
  bool has_queue_advanced(const PendingJob& job, Time time) const;

 private:
  void for_queues_of(const QueueEntry& job, void (JobQueue::*change)(const QueueEntry&));

  Policy policy_;
  std::size_t arrivals_ = 0;
  double gpus_ = 0;
  std::unordered_map<JobId, QueueEntry> jobs_;
  std::multiset<double> sizes_;
  std::vector<JobQueue> queues_;
  JobQueue small_debug_jobs_;
  // By team: when each job left the queue, and since when it had waited. An entry is dropped once
  // an older job leaves after it, so the values rise with the keys.
  std::vector<std::map<Time, Time>> departures_;
};

}  // namespace fleetpulse::share
