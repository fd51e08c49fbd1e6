#pragma once

// The simulator's own account of what happened, booked as it happens and never from its events.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/enum_names.h"
#include "base/time.h"

namespace fleetpulse::simulator {

/// Where an allocated GPU-second went.
enum class Bucket : std::uint8_t {
  kProductive,
  kStartup,
  kCheckpoint,
  kPaused,
  kDegraded,
  kStalled,
  kLost,
  kRecovery,
  kShutdown,
  kUnreported,
};

}  // namespace fleetpulse::simulator

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::simulator::Bucket> =
    names("productive", "startup", "checkpoint", "paused", "degraded", "stalled", "lost",
          "recovery", "shutdown", "unreported");

namespace fleetpulse::simulator {

/// A time in which a job's GPUs were sampled while it did one thing.
struct Episode {
  std::string job;
  TimeRange during;
  std::string node;  ///< With `gpu`, its first rank, which in a hang is the one that is stuck.
  int gpu = 0;
  std::int64_t gpus = 0;

  bool operator==(const Episode&) const = default;
};

/// What the GPUs were doing, booked at each sample for the interval that follows it.
struct ActivityTruth {
  double busy_gpu_hours = 0;  ///< This and the next two are of GPUs that a job held.
  double idle_gpu_hours = 0;
  double energy_kwh = 0;
  double unheld_gpu_hours = 0;
  std::vector<Episode> hangs;
  std::vector<Episode> idle_jobs;
  std::vector<Episode> half_used_jobs;

  ActivityTruth& operator+=(const ActivityTruth& other);
  bool operator==(const ActivityTruth&) const = default;
};

/// One cluster's account. After `Simulator::drain`, a ledger with default thresholds should find:
///
/// - **Exactly** (up to rounding) every figure but three. The simulation keeps clear of what events
///   cannot settle: a stall or hang is always well past the thresholds, and no node fails by
///   coincidence in the minutes around a stop that had another cause.
/// - **Within a tolerance** `stalled`, and with it `productive` and `lost`, whose sum is exact. The
///   simulator knows how long each stall was; an observer subtracts a median pace, and misses by
///   the jitter of one interval. Allow 1% of `stalled` on each of the three.
///
/// Before a drain, running attempts and their GPU-hours are left out, and work that a resume will
/// discard may still be `productive`.
struct ClusterTruth {
  double allocated_gpu_hours = 0;
  EnumMap<Bucket, double> gpu_hours;
  double queued_gpu_hours = 0;
  std::int64_t attempts = 0;

  std::int64_t interruptions = 0;  ///< All but the planned.
  std::int64_t infrastructure_interruptions = 0;
  std::int64_t local_interruptions = 0;
  std::int64_t planned_interruptions = 0;  ///< Preemption and maintenance.
  /// By a fault's category, `software`, `hang`, or `unknown` for a trainer that crashed and
  /// restarted inside its allocation. Causes that never occurred are absent.
  std::map<std::string, std::int64_t> interruptions_by_cause;

  std::int64_t faults = 0;  ///< Of any severity. Repeated log lines of one fault count once.
  std::int64_t fatal_faults = 0;
  std::int64_t repairs = 0;  ///< Fatal faults that were repaired.
  double repair_hours = 0;   ///< Their total time from fault to repair.

  std::int64_t nodes = 0;
  std::vector<std::string> bad_nodes;

  ActivityTruth activity;  ///< Empty unless GPUs are sampled.

  bool operator==(const ClusterTruth&) const = default;
};

struct Truth {
  std::map<std::string, ClusterTruth> clusters;

  /// All clusters together.
  ClusterTruth total() const;

  bool operator==(const Truth&) const = default;
};

}  // namespace fleetpulse::simulator
