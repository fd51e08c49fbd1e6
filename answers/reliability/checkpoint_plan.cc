#include "answers/reliability/checkpoint_plan.h"

#include <algorithm>
#include <tuple>

#include "answers/prediction/shared_models.h"
#include "models/goodput/running_attempt.h"
#include "state/tables/job_timeline.h"

namespace fleetpulse::answers {
namespace {

using goodput::Part;
using goodput::RunningAttempt;
using goodput::Slice;

constexpr std::size_t kMaxJobsRead = 1000;
constexpr std::size_t kCheckpointsRead = 6;
constexpr Duration kLongestLookBack = 3 * kDay;

/// Absent until the job has blocked for two checkpoints in this attempt.
std::optional<reliability::CheckpointTiming> recent_timing(const state::Snapshot& snapshot,
                                                           const std::string& cluster,
                                                           const RunningAttempt& running) {
  const Time since = std::max(running.account->attempt.start, snapshot.now - kLongestLookBack);
  std::vector<TimeRange> checkpoints;  // Latest first.
  state::walk_slices_back(snapshot.store, {cluster, running.job}, [&](const Slice& slice) {
    if (slice.from >= since && slice.part == Part::kCheckpoint) {
      if (!checkpoints.empty() && checkpoints.back().from == slice.to) {
        checkpoints.back().from = slice.from;
      } else {
        checkpoints.push_back({slice.from, slice.to});
      }
    }
    return slice.from >= since && checkpoints.size() <= kCheckpointsRead;
  });
  return reliability::timing_of(checkpoints);
}

std::vector<const RunningAttempt*> largest_jobs(const state::Snapshot& snapshot,
                                                const std::string& cluster) {
  std::vector<const RunningAttempt*> jobs;
  for (const auto& running : snapshot.clusters.at(cluster).running) {
    if (running->account->attempt.has_marks() &&
        snapshot.now <= running->silent_from(snapshot.site->rules)) {
      jobs.push_back(running.get());
    }
  }
  keep_greatest(jobs, kMaxJobsRead, [](const RunningAttempt* running) {
    return std::tie(running->account->attempt.sizes.back().gpus, running->job);
  });
  return jobs;
}

void advise_running_jobs(const state::Snapshot& snapshot, const std::string& cluster,
                         const reliability::GoodputForecast& forecast,
                         std::vector<CheckpointAdvice>& advice) {
  for (const RunningAttempt* running : largest_jobs(snapshot, cluster)) {
    const goodput::Attempt& attempt = running->account->attempt;
    const double gpus = attempt.sizes.back().gpus;
    const std::optional per_hour = forecast.interruptions_per_hour(
        cluster, snapshot.site->hardware.canonical(attempt.descriptors.hardware), gpus);
    const std::optional timing =
        per_hour ? recent_timing(snapshot, cluster, *running) : std::nullopt;
    if (!timing) {
      continue;
    }
    const reliability::CheckpointedJob model{
        .mtbf_s = to_seconds(kHour) / *per_hour,
        .write_s = timing->write_s,
        .restart_s = to_seconds(attempt.stretches.front().from - attempt.start)};
    advice.push_back({cluster, running->job, gpus, model, timing->interval_s,
                      model.saving_gpu_hours_per_day(timing->interval_s, gpus)});
  }
}

}  // namespace

CheckpointPlan plan_checkpoints(const state::Snapshot& snapshot, const Selection& selection,
                                const CheckpointRequest& request) {
  CheckpointPlan plan;
  const auto shared = shared_goodput_forecast(snapshot);
  const reliability::GoodputForecast& forecast = shared->forecast;
  for (const std::string& cluster : clusters_of(snapshot, selection)) {
    advise_running_jobs(snapshot, cluster, forecast, plan.jobs);
  }
  keep_greatest(plan.jobs, selection.limit, &CheckpointAdvice::saving_gpu_hours_per_day);

  const std::optional observed_per_hour = forecast.interruptions_per_hour(
      selection.cluster.value_or(""), request.hardware, request.gpus.value_or(1));
  if (!request.mtbf_s && !observed_per_hour) {
    plan.notes.emplace_back(
        "no infrastructure interruption has been seen in the last 90 days; give a rate as "
        "'mtbi_gpu_hours', 'failures_per_1000_node_days' or 'mtbf_s'");
  } else if (request.mtbf_s || request.gpus) {
    plan.model = reliability::assumed_job(
        request.mtbf_s ? *request.mtbf_s : to_seconds(kHour) / *observed_per_hour, request.write_s,
        request.restart_s, snapshot.site->rules);
    if (!request.write_s) {
      plan.notes.emplace_back(
          "the time that a checkpoint blocks is assumed; give write_s (--write-s)");
    }
  }
  return plan;
}

}  // namespace fleetpulse::answers
