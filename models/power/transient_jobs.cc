#include "models/power/transient_jobs.h"

#include <algorithm>
#include <ranges>

namespace fleetpulse::power {
namespace {

using goodput::Attempt;

constexpr std::size_t kJobsListed = 10;
/// Allows for the clocks of meters and hosts, and for the time between a trainer's reports.
constexpr Duration kSlack = kMinute;

/// The last of `changes` made before `time`, or else the first.
const auto& in_force_at(const auto& changes, Time time) {
  const auto later =
      std::ranges::partition_point(changes, [&](const auto& change) { return change.from < time; });
  return later == changes.begin() ? *later : *std::prev(later);
}

/// Load changes when training begins or stops, as well as when the attempt starts or ends.
void note_starts_and_stops(const Attempt& attempt, TimeRange window, FedJob& job) {
  const auto note = [&](Trigger trigger, std::optional<Time> time) {
    job.coincided[trigger] = job.coincided[trigger] || (time && window.contains(*time));
  };
  note(Trigger::kStart, attempt.start);
  for (const goodput::Stretch& stretch : attempt.stretches) {
    note(Trigger::kStart, stretch.from);
  }
  for (const goodput::Stop& stop : attempt.stops) {
    note(Trigger::kStop, stop.kind == goodput::StopKind::kRestart ? stop.last_progress : stop.time);
  }
  if (attempt.end) {
    note(Trigger::kStop, attempt.end->stop.time);
    note(Trigger::kStop, attempt.end->stop.last_progress);
  }
}

}  // namespace

TransientJobs::TransientJobs(Transient& transient, const Nodes* nodes)
    : transient_{&transient},
      nodes_{nodes},
      window_{transient.movement.since - kSlack, transient.minute + kMinute + kSlack} {}

bool TransientJobs::is_coinciding_checkpoint(const JobEvent& event) const {
  return event.type == JobEventType::kCheckpoint && event.time >= window_.from &&
         event.time - event.duration < window_.to && event.time < checkpoints_until();
}

/// Absent if the board feeds none of the attempt's nodes.
std::optional<double> TransientJobs::gpus_fed(const Attempt& attempt) const {
  const double gpus = attempt.sizes.empty() ? 0 : in_force_at(attempt.sizes, window_.to).gpus;
  if (nodes_ == nullptr) {
    return gpus;
  }
  if (attempt.placements.empty()) {
    return std::nullopt;
  }
  const std::vector<std::string>& held = in_force_at(attempt.placements, window_.to).nodes;
  const auto fed =
      std::ranges::count_if(held, [&](const auto& node) { return nodes_->contains(node); });
  if (fed == 0) {
    return std::nullopt;
  }
  return gpus * static_cast<double>(fed) / static_cast<double>(held.size());
}

void TransientJobs::add(std::string_view job, const Attempt& attempt) {
  if (const auto gpus = attempt.start < window_.to ? gpus_fed(attempt) : std::nullopt) {
    FedJob& fed = jobs_[std::string{job}];
    fed.job = job;
    fed.gpus = std::max(fed.gpus, *gpus);
    note_starts_and_stops(attempt, window_, fed);
  }
}

std::vector<FedJob>& TransientJobs::finish() {
  std::vector<FedJob>& jobs = transient_->largest_jobs;
  std::ranges::copy(jobs_ | std::views::values, std::back_inserter(jobs));
  transient_->job_count = jobs.size();
  std::ranges::stable_sort(jobs, std::greater{}, &FedJob::gpus);
  jobs.resize(std::min(jobs.size(), kJobsListed));
  return jobs;
}

}  // namespace fleetpulse::power
