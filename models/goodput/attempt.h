#pragma once

// An attempt is one allocation of GPUs to a job. A mark is a report of where its training stands:
// a resume, a progress, or a checkpoint past the last step. An interval runs from mark to mark.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "events/gpu_indices.h"
#include "events/job_event.h"
#include "models/goodput/failure.h"
#include "models/goodput/slice.h"

namespace fleetpulse::goodput {

/// How many GPUs an attempt held from some time on.
struct Size {
  Time from;
  double gpus = 0;

  bool operator==(const Size&) const = default;
};

/// Which nodes an attempt held from some time on.
struct Placement {
  Time from;
  std::vector<std::string> nodes;  ///< Sorted.

  bool operator==(const Placement&) const = default;
};

/// One pod's time in an attempt.
struct PodStay {
  std::string name;
  std::string node;
  double gpus = 0;
  GpuMask indices = 0;  ///< 0 if they are unknown.
  TimeRange during;     ///< Open-ended if it ran until the attempt's end.

  bool operator==(const PodStay&) const = default;
};

/// Training from an attempt's first mark, or from a resume, to the next resume.
struct Stretch {
  Time from;
  std::int64_t first_step = 0;
  /// Where the step counter last began again from 0. Training before that is never lost.
  std::optional<Time> last_recount;
  std::int64_t step_before = 0;  ///< Where the job's training stood before the resume.
  bool is_new_training = false;  ///< The training before had finished, so none of it is lost.

  bool operator==(const Stretch&) const = default;
};

/// The first interval of a stretch, where it was far slower than those that followed.
struct WarmUp {
  Time from;
  Time to;
  double share = 0;  ///< The part beyond the usual pace, which is booked as start-up.

  bool operator==(const WarmUp&) const = default;
};

enum class StopKind : std::uint8_t { kEnd, kRestart, kDegraded };

/// A moment at which training stopped, wholly or in part.
struct Stop {
  StopKind kind = StopKind::kEnd;
  Time time;
  Time until;                         ///< Later than `time` only for a degraded span.
  std::optional<Time> last_progress;  ///< The last progress mark up to `time`.
  std::string node;                   ///< The node that the event says failed.
  std::optional<Failure> failure;

  bool operator==(const Stop&) const = default;
};

struct Ending {
  Stop stop;
  EndState state = EndState::kUnknown;
  std::string reason;
  bool hung = false;
  bool tail_is_unexplained = false;        ///< Long, and with no pace to judge it by.
  std::optional<std::int64_t> saved_step;  ///< Absent if the job has reported no checkpoint.
  std::optional<double> throughput;        ///< The steady rate, where it can be told.
  std::optional<double> gpu_watts;         ///< The mean draw for each GPU, where the end states it.
  std::vector<Slice> tail;                 ///< From the last mark, or the start, to the end.

  /// No event ended the attempt: it was closed after a long silence, to free memory. It is booked
  /// as it was while open.
  bool is_presumed = false;

  bool operator==(const Ending&) const = default;
};

/// What a job's own timeline says about one attempt. Its memory grows with the attempt's restarts
/// and changes of nodes or pods, not with its age.
struct Attempt {
  Time start;
  std::optional<Time> waiting_since;
  bool opens_timeline = false;  ///< The id is new, or names a new job.
  bool follows_marks = false;   ///< An earlier attempt of the job had marks.
  bool step_rose = false;
  bool is_of_pods = false;  ///< Its GPUs and nodes are its pods', and `gpus` is their peak.
  Descriptors descriptors;  ///< The latest of each, but for `nodes`: see `placements`.
  std::vector<Size> sizes;  ///< The first, here and in `placements`, is from `start`.
  std::vector<Placement> placements;
  std::vector<Stretch> stretches;
  std::vector<Stop> stops;  ///< Restarts and degraded spans, in order of `until`.
  std::optional<Ending> end;
  std::vector<WarmUp> warm_ups;
  bool began_unreported = false;  ///< The time before its first mark hid training.
  bool is_misdated = false;       ///< An event's time was too far from the others' to be believed.
  std::vector<PodStay> pods;

  bool has_marks() const { return !stretches.empty(); }
  bool has_gpus() const;
  /// The share of a slice of training that was warm-up.
  double warm_up_share(const Slice& slice) const;
  bool completed() const { return end && end->state == EndState::kCompleted; }
  bool stopped_as_planned() const {
    return end && (end->state == EndState::kPreempted || end->state == EndState::kMaintenance);
  }
  /// kDistantFuture while it runs.
  Time end_time() const { return end ? end->stop.time : kDistantFuture; }

  bool operator==(const Attempt&) const = default;
};

/// A rate of steps in the job's own unit, if its descriptors say how much work a step is.
std::optional<double> throughput_at(double steps_per_s, const Descriptors& job);

}  // namespace fleetpulse::goodput

template <>
inline constexpr auto fleetpulse::kNames<fleetpulse::goodput::StopKind> =
    names("end", "restart", "local");
