#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/enum_names.h"
#include "base/time.h"
#include "events/descriptors.h"

namespace fleetpulse {

/// Ties between events of one instant are broken in this order. The values are stored.
enum class JobEventType : std::uint8_t {
  kCheckpoint,
  kDegraded,
  kEnded,
  kPaused,
  kProgress,
  kResumed,
  kStarted,
  kSubmitted,
  kPodEnded,  ///< A job's attempts are worked out from its pods' starts and ends.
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
  EndState state = EndState::kUnknown;
  JobError error = JobError::kOther;
  std::int32_t world_size = 0;  ///< How many ranks train, or 0 if unknown.
  Time time;
  std::int64_t step = 0;  ///< On `pod.started`, how often the pod has restarted.
  Duration duration{0};   ///< The span that ends at `time`.
  double gpus_down = 0;
  std::optional<double> throughput;
  std::optional<double> gpu_util;
  std::optional<double> gpu_watts;
  std::optional<Time> started;
  std::optional<Time> submitted;
  std::optional<std::int32_t> rank;
  std::string node;
  std::string reason;
  std::string pod;  ///< The `gpus` of an event that names a pod are that pod's own.
  std::shared_ptr<const Descriptors> descriptors;  ///< Null when the event carries none.
  std::int64_t revision = 0;

  /// Compares descriptors by value.
  bool operator==(const JobEvent& other) const;
};

/// A timeline entry with the job that it belongs to.
struct JobMessage {
  std::string job;
  JobEvent event;

  bool operator==(const JobMessage&) const = default;
};

namespace events {

template <>
inline constexpr auto kDeclarations<JobEvent> = FieldList{
    keyless(4, &JobEvent::type, Merge::kIdentity),
    keyless(0, &JobEvent::time),
    field(13, "pod", &JobEvent::pod,
          {.required = "pod.*", .optional = "job.submitted", .merge = Merge::kIdentity}),
    field(1, "restart", &JobEvent::step, {.optional = "pod.started", .merge = Merge::kIdentity}),
    field(6, "state", &JobEvent::state,
          {.required = "job.ended pod.ended", .merge = Merge::kByRule}),
    field(1, "step", &JobEvent::step,
          {.required = "job.resumed job.progress job.checkpoint",
           .most = kMaxStep,
           .merge = Merge::kIdentity}),
    field(14, "error", &JobEvent::error, {.optional = "job.error", .merge = Merge::kByRule}),
    field(15, "rank", &JobEvent::rank,
          {.optional = "job.error", .about = "The rank that failed first, on `node`"}),
    field(16, "world_size", &JobEvent::world_size,
          {.optional = "job.resumed",
           .zero = Zero::kUnknown,
           .about = "Stands in for `gpus` where no event states them"}),
    field(7, "gpus_down", &JobEvent::gpus_down, {.required = "job.degraded", .most = kMaxGpus}),
    field(5, "duration_s", &JobEvent::duration,
          {.required = "job.paused job.degraded",
           .optional = "job.checkpoint",
           .most = kMaxSpanSeconds}),
    field(9, "submitted", &JobEvent::submitted,
          {.optional = "job.started job.ended",
           .holds = Holds::kPastTime,
           .about = "Up to 1,830 days before `time`"}),
    field(8, "started", &JobEvent::started,
          {.optional = "job.ended",
           .holds = Holds::kPastTime,
           .about = "Up to 1,830 days before `time`"}),
    field(2, "throughput", &JobEvent::throughput,
          {.optional = "job.progress job.ended",
           .about = "The whole job's work per second, in its unit"}),
    field(3, "gpu_util", &JobEvent::gpu_util, {.optional = "job.progress", .most = 1}),
    field(10, "node", &JobEvent::node,
          {.optional = kJobEventTypes, .holds = Holds::kNodeName, .about = "The node that failed"}),
    field(11, "reason", &JobEvent::reason,
          {.optional = "job.ended job.paused job.error pod.ended",
           .holds = Holds::kFreeText,
           .merge = Merge::kByRule}),
    keyless(12, &JobEvent::descriptors),
    field(17, "revision", &JobEvent::revision, kRevisionRules),
    field(18, "gpu_watts", &JobEvent::gpu_watts,
          {.optional = "job.ended", .about = "The attempt's mean draw for each GPU"}),
};

template <>
inline constexpr auto kDeclarations<JobMessage> = FieldList{
    field(0, "job", &JobMessage::job, {.required = kJobEventTypes, .holds = Holds::kIdentifier}),
    keyless(1, &JobMessage::event),
};

}  // namespace events

}  // namespace fleetpulse
