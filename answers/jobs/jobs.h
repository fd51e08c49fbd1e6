#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/activity/diagnosis.h"
#include "models/activity/usage.h"
#include "models/goodput/attempt.h"
#include "models/goodput/interruptions.h"
#include "models/goodput/throughput_history.h"
#include "models/goodput/totals.h"
#include "state/fold/snapshot.h"

namespace fleetpulse::answers {

enum class JobState : std::uint8_t { kQueued, kRunning, kSilent, kEnded };

/// How a running job is doing, by the steps that it reports and its GPUs' samples.
enum class Health : std::uint8_t { kHealthy, kHung, kSlow, kIdle };

struct JobHealth {
  Health health = Health::kHealthy;
  std::optional<Time> since;                     ///< When a hung or idle job last did any work.
  std::optional<double> speed_ratio;             ///< A slow job's speed over its usual speed.
  std::optional<activity::GpuName> suspect_gpu;  ///< Of a hung job.
};

/// When a waiting job will start.
struct ExpectedStart {
  Time p10;
  Time p50;
  Time p90;
};

struct JobWait {
  Time since;
  std::string reason;  ///< In the scheduler's own words. Empty if it gave none.
  std::optional<ExpectedStart> start;
  std::optional<Time> schedulers_start;  ///< The scheduler's own forecast.
};

/// When a running job will finish.
struct Finish {
  std::string_view basis;  ///< The name of a runtime::Basis.
  Time p10;
  Time p50;
  Time p90;
  std::optional<bool> hits_limit;  ///< Whether it will likely be stopped first, if it has a limit.
};

struct JobSummary {
  std::string cluster;
  std::string job;
  JobState state = JobState::kQueued;
  std::optional<EndState> end_state;  ///< How it last ended, while `state` is ended.
  Descriptors descriptors;            ///< The latest, with canonical hardware and without nodes.
  std::int64_t attempts = 0;
  std::optional<Time> started;  ///< Of the latest attempt.
  Time last_event;
  std::optional<std::int64_t> step;  ///< The latest attempt's last mark.
  std::optional<double> throughput;  ///< The latest attempt's steady rate, in `descriptors.unit`.
  std::optional<Finish> finish;      ///< See answers/prediction/finish_times.h.
  std::optional<JobHealth> health;   ///< See status.h, as for `wait`.
  std::optional<JobWait> wait;
  std::optional<double> mfu;  ///< At `throughput`.

  // `find_job` sets these, and for a list `add_usage` does.
  activity::Usage usage;
  goodput::GpuTime allocated = 0;
  /// Of the latest attempt. Absent if that has no samples.
  std::optional<std::vector<activity::GpuName>> unused_gpus;
};

struct AttemptDetail {
  goodput::Attempt attempt;  ///< With canonical hardware.
  goodput::Totals totals;
  std::optional<double> cost;  ///< Absent if any of its GPU time has no price.
  activity::Usage usage;
};

struct InterruptionDetail {
  std::size_t attempt = 0;  ///< A position in `JobDetail::attempts`.
  goodput::Interruption interruption;
  /// The recovery, lost and degraded time that it caused, and the startup that followed.
  EnumMap<goodput::Bucket, goodput::GpuTime> cost;
  double estimated_gpu_hours = 0;  ///< The assumed loss, if the job reports no progress.
};

struct JobDetail {
  JobSummary summary;
  goodput::Totals totals;
  std::vector<AttemptDetail> attempts;
  std::vector<InterruptionDetail> interruptions;  ///< In time order, without repeats.
  std::vector<goodput::ThroughputPoint> throughput_history;

  /// Absent if any attempt's is.
  std::optional<double> cost() const;
  /// Leaves only the latest job to have had this id, since schedulers use ids again.
  void drop_earlier_jobs();
};

/// Everything about one job, with its history thinned to at most `max_points`.
std::optional<JobDetail> find_job(const state::Snapshot& snapshot, std::string_view cluster,
                                  std::string_view job, std::size_t max_points = 1000);

/// Says that no job has this id, and suggests one that has it after a namespace, as `nlp/lm` has.
std::string describe_unknown_job(const state::Snapshot& snapshot, std::string_view job,
                                 const std::optional<std::string>& cluster);

/// Adds what samples show of the latest job to have had each id.
void add_usage(const state::Snapshot& snapshot, std::span<JobSummary> jobs);

struct JobId {
  std::string cluster;
  std::string job;
};

/// By cluster and id; latest event first; most GPUs first.
enum class JobOrder : std::uint8_t { kId, kRecent, kGpus };

struct JobsQuery {
  std::optional<std::string> cluster;
  std::optional<JobState> state;
  std::optional<EndState> end_state;
  std::optional<std::string> team;  ///< Also matches the teams below it.
  std::optional<std::string> user;
  /// Part of the id, workload, run, model, user or team, in any case.
  std::optional<std::string> search;
  std::function<bool(const JobSummary&)> is_wanted;  ///< Any further condition.
  JobOrder order = JobOrder::kId;
  std::optional<JobId> after;  ///< Only the jobs that follow this one by cluster and id.
  std::size_t offset = 0;
  std::size_t limit = 100;
};

struct JobsPage {
  std::vector<JobSummary> jobs;
  bool has_more = false;
};

JobsPage list_jobs(const state::Snapshot& snapshot, const JobsQuery& query);

}  // namespace fleetpulse::answers

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::JobState> =
    names("queued", "running", "silent", "ended");
template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::Health> =
    names("healthy", "hung", "slow", "idle");
template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::answers::JobOrder> =
    names("id", "recent", "gpus");
