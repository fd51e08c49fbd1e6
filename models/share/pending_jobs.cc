#include "models/share/pending_jobs.h"

#include <algorithm>
#include <iterator>

namespace fleetpulse::share {
namespace {

double rank_under(Policy policy, const PendingJob& job) {
  if (policy == Policy::kPriority) {
    return -job.priority;
  }
  return policy == Policy::kShortestFirst ? to_seconds(job.expected) : 0;
}

}  // namespace

PendingJobs::PendingJobs(Policy policy, std::size_t teams)
    : policy_(policy), queues_(policy == Policy::kFairShare ? teams : 1), departures_(teams) {}

void PendingJobs::add(const PendingJob& job) {
  for_queues_of(jobs_[job.id] = {job, rank_under(policy_, job), ++arrivals_}, &JobQueue::add);
  sizes_.insert(job.gpus);
  gpus_ += job.gpus;
}

PendingJob PendingJobs::remove(JobId id) {
  const auto entry = jobs_.extract(id);
  const QueueEntry& job = entry.mapped();
  for_queues_of(job, &JobQueue::remove);
  sizes_.erase(sizes_.lower_bound(job.gpus));
  gpus_ = empty() ? 0 : gpus_ - job.gpus;
  return job;
}

std::vector<PendingJob> PendingJobs::remove_all() {
  std::map<std::size_t, JobId> by_arrival;
  for (const auto& [id, job] : jobs_) {
    by_arrival[job.arrival] = id;
  }
  std::vector<PendingJob> removed;
  removed.reserve(by_arrival.size());
  for (const auto& [arrival, id] : by_arrival) {
    removed.push_back(remove(id));
  }
  return removed;
}

void PendingJobs::for_queues_of(const QueueEntry& job,
                                void (JobQueue::*change)(const QueueEntry&)) {
  const bool is_by_team = policy_ == Policy::kFairShare;
  (queues_[is_by_team ? job.team : kRoot].*change)(job);
  if (is_by_team && job.is_small_debug) {
    (small_debug_jobs_.*change)(job);
  }
}

void PendingJobs::record_departure(const Departure& departure) {
  std::map<Time, Time>& departures = departures_[departure.team];
  auto later = departures.lower_bound(departure.time);
  if (later != departures.end() && later->second <= departure.waited_since) {
    return;
  }
  while (later != departures.begin() && std::prev(later)->second >= departure.waited_since) {
    departures.erase(std::prev(later));
  }
  departures[departure.time] = departure.waited_since;
}

bool PendingJobs::has_queue_advanced(const PendingJob& job, Time time) const {
  const auto departure = departures_[job.team].upper_bound(time);
  return departure != departures_[job.team].end() && departure->second <= job.since;
}

}  // namespace fleetpulse::share
