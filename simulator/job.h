#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/gpu_indices.h"
#include "events/job_event.h"
#include "simulator/account.h"
#include "simulator/workloads.h"

namespace fleetpulse::simulator {

/// No fault is simulated this soon after a stop, since it would wrongly be blamed for that stop.
inline constexpr Duration kBlameMargin = 6 * kMinute;

/// What an attempt is doing until its next alarm.
enum class Phase : std::uint8_t {
  kStarting,
  kTraining,
  kCheckpointing,
  kEvaluating,
  kRestarting,
  kUnobserved,  ///< All of an attempt that sends no trainer events.
  kEnding,      ///< Shutting down, crashing or hung.
};

/// What will stop an attempt, unless it completes or something outside it comes first.
enum class Fate : std::uint8_t { kTimeout, kCancel, kCrash, kOom, kHang };

/// How an attempt that reports no steps uses its GPUs, which only their samples show.
enum class Habit : std::uint8_t {
  kSound,
  kIdle,
  kHalfUsed,
  kHangs,
  kSlowSaves,    ///< Its ranks wait for minutes at each checkpoint, which looks like a hang.
  kLightPhases,  ///< So does its evaluation, at full utilisation and little power.
};

struct Ending {
  EndState state = EndState::kCompleted;
  std::string_view cause;  ///< Empty unless it is an interruption.
  std::string_view node;   ///< The node that failed, if one did.
};

/// One replica's absence, during a local recovery.
struct Outage {
  Time since;
  Time until;  ///< The replica rejoins at the first report after this.
  std::string_view node;
};

struct BoardLoad {
  std::size_t board = 0;
  std::int64_t watts = 0;
};

struct Attempt {
  Phase phase = Phase::kStarting;
  Time started;
  Time phase_began;
  double step_seconds = 0;
  std::int64_t step = 0;
  std::int64_t steps_under_way = 0;
  int steady_intervals = 0;  ///< Since the last resume or stall.
  Duration stall{0};         ///< Within the interval under way.
  Time next_checkpoint;
  Time next_evaluation;
  Fate fate = Fate::kTimeout;
  Time fate_at;
  Ending ending;
  std::optional<Outage> outage;
  /// Set when the attempt survives an interruption, and cleared by its first report after this
  /// time. Until then nothing else happens to the attempt, so that each stop has one possible
  /// cause.
  std::optional<Time> unsettled_until;
  std::vector<std::size_t> nodes;
  std::vector<BoardLoad> loads;
  bool drawing_power = false;

  GpuMask gpus = 0;  ///< On each of its nodes.
  Habit habit = Habit::kSound;
  Duration lull{0};  ///< The length of a slow save or a light phase.
  Time hangs_at = kDistantFuture;
};

/// A job from submission until it is finished for good, or a run's whole chain of jobs.
struct Job {
  std::size_t slot = 0;
  std::uint64_t alarm = 0;  ///< The serial of the job's current alarm. Others are stale.
  std::string id;
  std::string run;
  const Workload* workload = nullptr;
  std::size_t pool = 0;
  std::int64_t gpus = 0;
  std::int64_t total_steps = 0;
  std::int64_t saved_step = 0;
  Duration time_limit{0};
  Time waiting_since;
  Account account;
  Attempt attempt;

  /// Whether a fault, preemption or maintenance may stop its attempt now.
  bool can_be_stopped() const {
    return attempt.phase != Phase::kEnding && !attempt.unsettled_until &&
           attempt.stall == Duration::zero();
  }
};

}  // namespace fleetpulse::simulator
