#include "models/share/waiting_jobs.h"

#include <algorithm>
#include <iterator>

namespace fleetpulse::share {
namespace {

double rank_under(Policy policy, const Waiting& job) {
  if (policy == Policy::kPriority) {
    return -job.priority;
  }
  return policy == Policy::kShortestFirst ? to_seconds(job.expected) : 0;
}

}  // namespace

WaitingJobs::WaitingJobs(Policy policy, std::size_t teams)
    : policy_(policy), lines_(policy == Policy::kFairShare ? teams : 1), starts_(teams) {}

void WaitingJobs::add(const Waiting& job) {
  for_lines_of(jobs_[job.id] = {job, rank_under(policy_, job), ++arrivals_}, &Line::add);
  sizes_.insert(job.gpus);
  gpus_ += job.gpus;
}

Waiting WaitingJobs::remove(JobId id) {
  const auto entry = jobs_.extract(id);
  const Queued& job = entry.mapped();
  for_lines_of(job, &Line::remove);
  sizes_.erase(sizes_.lower_bound(job.gpus));
  gpus_ = empty() ? 0 : gpus_ - job.gpus;
  return job;
}

std::vector<Waiting> WaitingJobs::remove_all() {
  std::map<std::size_t, JobId> by_arrival;
  for (const auto& [id, job] : jobs_) {
    by_arrival[job.arrival] = id;
  }
  std::vector<Waiting> removed;
  removed.reserve(by_arrival.size());
  for (const auto& [arrival, id] : by_arrival) {
    removed.push_back(remove(id));
  }
  return removed;
}

void WaitingJobs::for_lines_of(const Queued& job, void (Line::*change)(const Queued&)) {
  const bool is_by_team = policy_ == Policy::kFairShare;
  (lines_[is_by_team ? job.team : kRoot].*change)(job);
  if (is_by_team && job.is_small_debug) {
    (small_debug_jobs_.*change)(job);
  }
}

void WaitingJobs::note(const Start& start) {
  std::map<Time, Time>& starts = starts_[start.team];
  auto later = starts.lower_bound(start.time);
  if (later != starts.end() && later->second <= start.waited_since) {
    return;
  }
  while (later != starts.begin() && std::prev(later)->second >= start.waited_since) {
    starts.erase(std::prev(later));
  }
  starts[start.time] = start.waited_since;
}

bool WaitingJobs::has_line_moved(const Waiting& job, Time time) const {
  const auto start = starts_[job.team].upper_bound(time);
  return start != starts_[job.team].end() && start->second <= job.since;
}

}  // namespace fleetpulse::share
