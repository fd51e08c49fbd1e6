#include "models/share/running_jobs.h"

#include <algorithm>

namespace fleetpulse::share {
namespace {

Time end_or_preemption_of(const RunningJob& job) {
  return std::min(job.expected_end, job.protected_until);
}

double in_ms(Duration duration) {
  return static_cast<double>(duration.count());
}

}  // namespace

RunningJobs::RunningJobs(std::size_t teams, Time now, std::optional<Duration> checkpoint_interval)
    : origin_(now), now_(now), checkpoint_interval_(checkpoint_interval), teams_(teams) {}

void RunningJobs::add(const RunningJob& job) {
  const RunningJob& kept = jobs_[job.id] = job;
  Team& team = teams_[job.team];
  team.at_end[{job.expected_end, job.id}] = job.gpus_in_service();
  team.at_end_or_preemption[{end_or_preemption_of(job), job.id}] = job.gpus_in_service();
  if (job.protected_until > now_) {
    protection_ends_.emplace(job.protected_until, job.id);
  } else {
    team.unprotected[job.id] = &kept;
  }
  if (job.expected_end > now_) {
    expected_ends_.emplace(job.expected_end, job.id);
  }
  count(job, 1);
}

RunningJob RunningJobs::remove(JobId id) {
  const RunningJob job = jobs_.extract(id).mapped();
  Team& team = teams_[job.team];
  team.at_end.erase({job.expected_end, id});
  team.at_end_or_preemption.erase({end_or_preemption_of(job), id});
  team.unprotected.erase(id);
  protection_ends_.erase({job.protected_until, id});
  expected_ends_.erase({job.expected_end, id});
  count(job, -1);
  if (team.at_end.empty()) {
    team = {};  // Fractions of a GPU leave rounding errors in the sums.
  }
  return job;
}

void RunningJobs::count(const RunningJob& job, double sign) {
  Team& team = teams_[job.team];
  gpus_ += sign * job.gpus_in_service();
  small_debug_gpus_ += job.is_small_debug ? sign * job.gpus : 0;
  team.unprotected_gpus += job.protected_until <= now_ ? sign * job.gpus_in_service() : 0;
  if (end_or_preemption_of(job) > now_) {
    team.committed_gpus += sign * job.gpus;
    team.committed_gpu_ms += sign * job.gpus * in_ms(end_or_preemption_of(job) - origin_);
  }
}

std::vector<JobId> RunningJobs::advance_to(Time now) {
  std::vector<RunningJob> changed;
  for (const Deadlines* deadlines : {&protection_ends_, &expected_ends_}) {
    while (!deadlines->empty() && deadlines->begin()->first <= now) {
      changed.push_back(remove(deadlines->begin()->second));
    }
  }
  now_ = now;
  std::vector<JobId> overrunning;
  for (const RunningJob& job : changed) {
    add(job);
    if (job.expected_end <= now) {
      overrunning.push_back(job.id);
    }
  }
  return overrunning;
}

Time RunningJobs::next_unprotected() const {
  return protection_ends_.empty() ? kDistantFuture : protection_ends_.begin()->first;
}

double RunningJobs::committed_gpu_hours(TeamId team) const {
  const Team& its = teams_[team];
  return (its.committed_gpu_ms - its.committed_gpus * in_ms(now_ - origin_)) / in_ms(kHour);
}

Time RunningJobs::last_saved(const RunningJob& job) const {
  return checkpoint_interval_ ? now_ - (now_ - job.protected_until) % *checkpoint_interval_
                              : job.unsaved_since;
}

}  // namespace fleetpulse::share
