#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/id.h"
#include "events/descriptors.h"
#include "models/rules.h"
#include "models/share/team_status.h"

namespace fleetpulse::share {

/// The caller's own number for a job. No two jobs of a pool share one, whether they wait or run.
using JobId = Id<struct JobTag>;

struct PendingJob {
  JobId id;
  TeamId team = kRoot;  ///< A leaf.
  double gpus = 0;
  Time since;
  Duration expected{0};  ///< Its expected runtime.
  Duration min_runtime{0};
  double priority = 0;
  bool is_small_debug = false;
  bool is_blocked = false;  ///< Its scheduler would not start it, however many GPUs were free.
};

struct RunningJob {
  JobId id;
  TeamId team = kRoot;
  double gpus = 0;
  Time expected_end;
  Time protected_until;
  Time unsaved_since;  ///< Its last checkpoint, or its start.
  bool is_small_debug = false;
  double gpus_out = 0;  ///< Those of its GPUs that are on nodes out of service.

  /// What stopping the job would free.
  double gpus_in_service() const { return gpus - gpus_out; }
};

/// A job's minimum runtime, but at least 1 ms, so that advice never preempts a job that it starts.
Duration protection_of(const PendingJob& job);

RunningJob as_started(const PendingJob& job, Time now);

/// A job that has left the queue, by starting or by giving up.
struct Departure {
  TeamId team = kRoot;
  Time waited_since;
  Time time;
};

/// Interchangeable GPUs, and the jobs that hold or want them.
struct Pool {
  Time now;
  std::optional<double> gpus;  ///< In service. Without it, jobs are ordered and none is started.
  double price = 1;            ///< What a GPU-hour here counts for in a team's usage.
  std::vector<PendingJob> waiting;  ///< Oldest first.
  std::vector<RunningJob> running;
  std::span<const Departure>
      recent_departures;  ///< At least those within the settings' `max_wait`.
};

/// The budgets, usage and settings by which a pool's jobs are ordered.
struct SchedulingContext {
  const BudgetTree& tree;
  std::span<const TeamStatus> statuses;
  const ShareSettings& settings;
};

enum class Policy : std::uint8_t {
  kFifo,
  kPriority,
  kFairShare,  ///< With the fast lane, backfill and preemption.
  kShortestFirst,
  kBackfill,  ///< First come, first served, with one reservation (EASY).
};

/// Why a job has its position in the advice.
enum class Reason : std::uint8_t {
  kOverdue,
  kFastLane,
  kFairShare,
  kBackfill,
  kTooLarge,
  kBlocked,
  kInTurn,  ///< Under any policy but fair share.
};

/// Whether a scheduler's reason for a job's wait is one that free GPUs would not cure, such as a
/// quota, limit, reservation or licence. Slurm has some 200 of these, so any reason counts that is
/// not known to mean a wait for GPUs.
bool is_blocking(std::string_view wait_reason);

/// A job's time limit. The site's default limit is both its default and its cap.
Duration limit_of(const Descriptors& job, const Rules& rules);

/// A predicted runtime, cut to `limit_of` the job.
Duration within_limit(double runtime_s, const Descriptors& job, const Rules& rules);

/// How long a job may not be preempted for.
Duration min_runtime_of(const Descriptors& job, const ShareSettings& settings);

/// Whether a job may use the fast lane.
bool is_small_debug(const Descriptors& job, const ShareSettings& settings);

}  // namespace fleetpulse::share

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::share::Policy> =
    names("fifo", "priority", "fairshare", "sjf", "backfill");
template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::share::Reason> =
    names("overdue", "fast_lane", "fair_share", "backfill", "too_large", "blocked", "in_turn");
