#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/enum_names.h"
#include "base/time.h"
#include "events/descriptors.h"

namespace fleetpulse {

/// In order of name, which is how ties between events of one instant are broken.
enum class JobEventType : std::uint8_t {
  kCheckpoint,
  kDegraded,
  kEnded,
  kPaused,
  kProgress,
  kResumed,
  kStarted,
  kSubmitted,
  kPodEnded,  ///< These two are observations, from which a job's attempts are worked out.
  kPodStarted,
  kError,
};
template <>
inline constexpr auto kNames<JobEventType> =
    names("job.checkpoint", "job.degraded", "job.ended", "job.paused", "job.progress",
          "job.resumed", "job.started", "job.submitted", "pod.ended", "pod.started", "job.error");

/// Most telling first: where two reports of one end disagree, the earlier value wins.
enum class EndState : std::uint8_t {
  kNodeFail,
  kOom,
  kPreempted,
  kMaintenance,
  kTimeout,
  kCancelled,
  kFailed,
  kCompleted,
  kUnknown,
};
template <>
inline constexpr auto kNames<EndState> =
    names("node_fail", "oom", "preempted", "maintenance", "timeout", "cancelled", "failed",
          "completed", "unknown");

/// What a trainer ran into. Causes come before their usual consequences: when one rank runs out of
/// memory, the others time out waiting for it.
enum class JobError : std::uint8_t {
  kGpuError,
  kCudaOom,
  kNanLoss,
  kStorage,
  kNcclError,
  kNcclTimeout,
  kOther,
};
template <>
inline constexpr auto kNames<JobError> =
    names("gpu_error", "cuda_oom", "nan_loss", "storage", "nccl_error", "nccl_timeout", "other");

/// One entry of a job's timeline. Fields that its type does not have keep their defaults.
struct JobEvent {
  JobEventType type = JobEventType::kProgress;
  EndState state = EndState::kUnknown;  ///< ended, pod ended
  JobError error = JobError::kOther;    ///< error
  std::int32_t world_size = 0;          ///< resumed: how many ranks train, or 0 if unknown
  Time time;
  std::int64_t step = 0;             ///< resumed, progress, checkpoint; pod started: restart
  Duration duration{0};              ///< checkpoint, paused, degraded: the span before `time`
  double gpus_down = 0;              ///< degraded
  std::optional<double> throughput;  ///< progress, ended
  std::optional<double> gpu_util;    ///< progress
  std::optional<Time> started;       ///< ended
  std::optional<Time> submitted;     ///< ended
  std::optional<std::int32_t> rank;  ///< error: the rank that failed first, on `node`
  std::string node;                  ///< any type; on ended and degraded, the node that failed
  std::string reason;                ///< ended, paused, pod ended, error
  std::string pod;                   ///< pod started and ended, whose `gpus` are the pod's own
  std::shared_ptr<const Descriptors> descriptors;  ///< Null when the event carries none.

  /// Compares descriptors by value.
  bool operator==(const JobEvent& other) const;
};

/// A timeline entry with the job that it belongs to.
struct JobMessage {
  std::string job;
  JobEvent event;

  bool operator==(const JobMessage&) const = default;
};

}  // namespace fleetpulse
